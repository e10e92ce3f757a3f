//! Where a function and its loops end, and the lines of it that a call did not reach.
//!
//! A recording knows only the lines that some call ran. Of the others the text must tell which are
//! statements, and not parts of one that ran.

use super::outline::{Outline, has_code};
use super::{first_word, has_loop, is_arm};

const BRANCHES: [&str; 16] = [
    "if", "elif", "else", "for", "while", "loop", "do", "match", "switch", "case", "default", "try",
    "except", "catch", "finally", "with",
];

/// Whether the lines indented below this one are statements.
fn opens_block(line: &str) -> bool {
    let code = line.trim().trim_start_matches(['}', ' ']);
    let has_branch = |word: &str| code.contains(&format!("= {word} "));
    let is_branch = BRANCHES.contains(&first_word(code)) || has_branch("if") || has_branch("match");
    // In C a branch may have no braces.
    (is_branch || is_arm(code)) && code.split(" //").next().unwrap_or(code).ends_with(['{', ':', ')', 'e'])
}

impl Outline<'_> {
    /// The last line with code of the function that begins at `start`.
    pub fn end_of_function(&self, start: u32) -> u32 {
        let lines = Vec::from_iter(start..=self.0.len() as u32);
        let own = &lines[..lines.partition_point(|&line| self.encloses(start, line))];
        own.iter().copied().rfind(|&line| has_code(self.text(line))).unwrap_or(start)
    }

    /// The last line of the loop whose passes begin at `head`. A block that leaves the loop is part of it,
    /// although no pass came round through it.
    pub fn end_of_loop(&self, head: u32) -> u32 {
        let is_loop = |line: &u32| has_loop(self.text(*line));
        let is_code = |line: &u32| has_code(self.text(*line));
        // A `loop` has no test, so its passes begin within it.
        let around = || (1..head).rev().filter(is_code).find(|&line| self.indent(line) < self.indent(head));
        let Some(header) = Some(head).filter(is_loop).or_else(|| around().filter(is_loop)) else {
            return head;
        };
        let later = (head + 1..=self.0.len() as u32).filter(is_code);
        later.take_while(|&line| self.indent(line) > self.indent(header)).last().unwrap_or(head)
    }

    /// The arms that were not taken, and in each block what follows the last line that ran. `ran` is sorted.
    pub fn skipped(&self, last: u32, ran: &[u32]) -> Vec<u32> {
        let Some(&first) = ran.first() else { return Vec::new() };
        let code = Vec::from_iter((first..=last).filter(|&line| has_code(self.text(line))));
        let (mut skipped, mut around) = (Vec::new(), Vec::<u32>::new());
        for (position, &line) in code.iter().enumerate() {
            let (indent, text) = (self.indent(line), self.text(line).trim_start());
            let is_within = |least: usize| {
                code[position + 1..].iter().take_while(move |&&later| self.indent(later) >= least)
            };
            while around.pop_if(|outer| self.indent(*outer) >= indent).is_some() {}
            let has_run = |line: &u32| ran.binary_search(line).is_ok();
            let is_statement = !text.starts_with([')', ']', '}', '.', '?', '"', '\''])
                && around.iter().all(|&outer| opens_block(self.text(outer)));
            // A bare label shares the block of the next.
            let stands_alone =
                is_arm(text) && (!text.ends_with(':') || is_within(indent + 1).next().is_some());
            let is_skipped = around.last().is_some_and(|outer| skipped.binary_search(outer).is_ok())
                || is_statement && !is_within(indent + usize::from(stands_alone)).any(has_run);
            if is_skipped && !has_run(&line) {
                skipped.push(line);
            }
            around.push(line);
        }
        skipped.retain(|&line| self.may_run(line));
        skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A `+` marks the lines that ran, and a `-` those that must count as skipped.
    fn check(marked: &str) {
        let outline = Outline(marked.lines().map(|line| &line[1..]).collect());
        let with = |mark| {
            Vec::from_iter((1..).zip(marked.lines()).filter(|it| it.1.starts_with(mark)).map(|it| it.0))
        };
        assert_eq!(outline.skipped(outline.end_of_function(1), &with('+')), with('-'));
    }

    #[test]
    fn tells_branches_from_the_parts_of_a_statement() {
        check(
            " fn f(a: u32) -> u32 {
+    let point = Point {
         x: 1,
     };
     let later;
+    if a == 0 {
-        g(
-            a,
         );
     } else {
+        later = items
             .len();
     }
+    match a {
-        1 => one(),
-        2 => {
-            two()
         }
         _ => {
+            return 3;
         }
     }
-    later
 }
 fn other() {}",
        );
    }

    #[test]
    fn a_switch_skips_its_other_cases() {
        check(
            " int f(int a) {
+    switch (a) {
-        case 1: return 1;
-        case 2:
-            return 2;
         case 3:
         case 4:
+            return 4;
-        default:
-            return 0;
     }
 }",
        );
    }

    #[test]
    fn a_loop_includes_the_block_that_leaves_it() {
        let source = "for a in b {\n  if a {\n    break;\n  }\n}\nloop {\n  f();\n  return 1;\n}\nif a {\n  g();\n  h();\n}";
        let outline = Outline(source.lines().collect());
        assert_eq!([1, 7, 11].map(|head| outline.end_of_loop(head)), [3, 8, 11]);
    }

    #[test]
    fn an_exception_skips_the_rest_of_its_block() {
        check(
            " def f(a):
     'Its purpose.'
     try:
+        g(a,
           1)
-        h()
+    except E:
+        return [
             1,
         ]
-    return 2
 def other():
     pass",
        );
    }
}
