//! The recipe in docs/recipes.md that is not in shell.

use crate::support::Sandbox;

#[test]
#[ignore = "needs Python: run .ci/run"]
fn the_python_recipe_prints_what_it_shows() {
    let (_, rest) = include_str!("../../docs/recipes.md").split_once("```python\n").unwrap();
    let (recipe, _) = rest.split_once("```").unwrap();
    let shown: Vec<&str> = recipe.lines().filter_map(|line| line.strip_prefix("#> ")).collect();
    let sandbox = Sandbox::new();
    let mut python = assert_cmd::Command::from_std(sandbox.program("python3"));
    python.args(["-c", recipe]).assert().success().stdout(shown.join("\n") + "\n");
}
