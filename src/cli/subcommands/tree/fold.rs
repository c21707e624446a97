//! Folds sorted key names into branches, keeping no more than will be shown.

use std::cmp::Reverse;

use memchr::memmem::Finder;

/// Also bounds every recursion over a tree.
pub const DEEPEST: usize = 64;
/// The most children that a branch lists.
const WIDEST: usize = 50;
/// A tree that is longer lists fewer children of each branch, then fewer levels.
const LINE_BUDGET: usize = 80;
const NARROWER: [usize; 4] = [20, 10, 5, 3];

#[derive(Debug, Default)]
pub struct Node {
    /// What it adds to its parent's name. A branch's ends with the separator.
    pub name: Vec<u8>,
    pub is_branch: bool,
    pub keys: u64,
    pub children: Vec<Node>,
    /// How many more children there are than are listed.
    pub omitted: u64,
}

impl Node {
    /// How many of a branch's keys are under none of the listed children.
    pub fn unlisted_keys(&self) -> u64 {
        if self.is_branch { self.keys - self.children.iter().map(|child| child.keys).sum::<u64>() } else { 0 }
    }

    fn lines(&self) -> usize {
        1 + usize::from(self.omitted > 0) + self.children.iter().map(Self::lines).sum::<usize>()
    }

    fn height(&self) -> usize {
        self.children.iter().map(|child| child.height() + 1).max().unwrap_or(0)
    }

    /// Keeps the children that hold the most keys, in the order of their names.
    fn keep_largest(&mut self, width: usize) {
        // The line that counts the others may as well show one.
        if self.children.len() > width + usize::from(self.omitted == 0) {
            self.children.sort_by_key(|child| Reverse(child.keys));
            self.omitted += self.children.drain(width..).count() as u64;
            self.children.sort_by(|a, b| a.name.cmp(&b.name));
        }
    }

    fn narrow_below(&mut self, width: usize) {
        for child in &mut self.children {
            child.keep_largest(width);
            child.narrow_below(width);
        }
    }

    fn keep_levels(&mut self, levels: usize) {
        match levels {
            0 => (self.children, self.omitted) = (Vec::new(), 0),
            _ => self.children.iter_mut().for_each(|child| child.keep_levels(levels - 1)),
        }
    }

    fn fit_budget(&mut self, may_drop_levels: bool) {
        self.keep_largest(WIDEST);
        for width in NARROWER {
            if self.lines() <= LINE_BUDGET {
                return;
            }
            self.narrow_below(width);
        }
        while may_drop_levels && self.lines() > LINE_BUDGET {
            self.keep_levels(self.height() - 1);
        }
    }
}

pub struct Folder<'a> {
    separator: Finder<'a>,
    depth: Option<usize>,
    lists_all: bool,
    root: Node,
    /// The branches that the latest key is in, outermost first.
    open: Vec<Node>,
}

impl<'a> Folder<'a> {
    /// `separator` must not be empty.
    pub fn new(separator: &'a [u8], depth: Option<usize>, lists_all: bool) -> Self {
        let root = Node { is_branch: true, ..Node::default() };
        Self { separator: Finder::new(separator), depth, lists_all, root, open: Vec::new() }
    }

    /// Keys must come in byte order, which keeps each branch's together.
    pub fn add(&mut self, key: &[u8]) {
        let mut rest = key;
        let shared = self
            .open
            .iter()
            .map_while(|branch| rest.strip_prefix(&branch.name[..]).map(|after| rest = after));
        let shared = shared.count();
        self.close_to(shared);
        while self.open.len() < self.depth.unwrap_or(DEEPEST) {
            let Some(at) = self.separator.find(rest) else {
                return self.adopt(Node { name: rest.to_vec(), keys: 1, ..Node::default() });
            };
            let name;
            (name, rest) = rest.split_at(at + self.separator.needle().len());
            self.open.push(Node { name: name.to_vec(), is_branch: true, ..Node::default() });
        }
        self.innermost().keys += 1;
    }

    pub fn finish(mut self) -> Node {
        self.close_to(0);
        if !self.lists_all {
            self.root.fit_budget(self.depth.is_none());
        }
        self.root
    }

    fn innermost(&mut self) -> &mut Node {
        self.open.last_mut().unwrap_or(&mut self.root)
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(mut branch) = self.open.pop()
        {
            // A branch of one key reads better as that key.
            if branch.keys == 1
                && let Some(only) = branch.children.pop()
            {
                branch.name.extend(only.name);
                branch.is_branch = only.is_branch;
            }
            if !self.lists_all {
                branch.fit_budget(self.depth.is_none());
            }
            self.adopt(branch);
        }
    }

    fn adopt(&mut self, child: Node) {
        let lists_all = self.lists_all;
        let parent = self.innermost();
        parent.keys += child.keys;
        parent.children.push(child);
        if !lists_all && parent.children.len() >= 8 * WIDEST {
            parent.keep_largest(WIDEST);
        }
    }
}
