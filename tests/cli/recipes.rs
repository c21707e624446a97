//! Runs docs/recipes.md. In each `sh` block, a line that starts with `#>` is what it prints.

use crate::support::Sandbox;

#[test]
fn every_recipe_prints_what_it_shows() {
    let text = include_str!("../../docs/recipes.md");
    let blocks: Vec<&str> =
        text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() >= text.matches("\n## ").count());
    for block in blocks {
        let shown: String = block
            .lines()
            .filter_map(|line| line.strip_prefix("#> "))
            .map(|line| format!("{line}\n"))
            .collect();
        assert!(!shown.is_empty(), "{block}");
        Sandbox::new().shell(block).append_context("recipe", block).success().stderr("").stdout(shown);
    }
}
