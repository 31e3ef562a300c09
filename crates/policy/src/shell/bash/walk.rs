//! Walking the syntax tree of bash text. The text decides how deep the tree is, so this does not recurse.

use std::path::PathBuf;
use std::rc::Rc;

use tree_sitter::Node;

use super::redirects::{arguments_under, redirects_of};
use super::syntax::{children_in_field, children_of_kind, field_text, named_children, node_text};
use crate::shell::analysis::{Analysis, Input, VariableScope};
use crate::{UNKNOWN, Word};

/// How many of a `for` loop's values are kept.
const MAX_LOOP_VALUES: usize = 16;

/// Syntax that runs nothing but the commands in it. With arithmetic, arrays or `[[`, a variable's value can run code.
#[rustfmt::skip]
const TRANSPARENT_KINDS: &[&str] = &[
    // Commands
    "program", "list", "pipeline", "command", "command_name", "subshell", "compound_statement", "redirected_statement",
    "negated_command", "comment",
    // Control flow
    "if_statement", "elif_clause", "else_clause", "while_statement", "for_statement", "do_group", "case_statement",
    "case_item",
    // Words
    "word", "number", "string", "string_content", "raw_string", "ansi_c_string", "concatenation", "brace_expression",
    "extglob_pattern",
    // Variables and substitutions
    "simple_expansion", "expansion", "variable_name", "special_variable_name", "variable_assignment",
    "variable_assignments", "command_substitution", "process_substitution",
    // Redirections
    "file_redirect", "file_descriptor", "herestring_redirect", "heredoc_redirect", "heredoc_start", "heredoc_body",
    "heredoc_content", "heredoc_end",
];

/// An entry on the stack of work that is left to do.
enum Task<'tree> {
    Visit(Visit<'tree>),
    /// A subshell has ended, so any `cd` in it no longer holds.
    RestoreCwd(Option<PathBuf>),
}

/// A node, with what it inherits from those around it.
struct Visit<'tree> {
    node: Node<'tree>,
    input: Rc<Input>,
    /// For a node after a `|`: the index of the pipeline's first command. The commands since then feed this one.
    pipeline_start: Option<usize>,
    /// The grammar puts the arguments after a redirection under that redirection, as with `-rf` in `rm 2>log -rf x`.
    /// They are handed down to the command that they belong to.
    trailing_args: Vec<Node<'tree>>,
}

impl Analysis<'_> {
    /// Visits each node of the tree, in the order of the text.
    pub(super) fn walk(&mut self, root: Node, text: &str, input: &Rc<Input>) {
        let first = Visit { node: root, input: Rc::clone(input), pipeline_start: None, trailing_args: Vec::new() };
        let mut tasks = vec![Task::Visit(first)];
        while let Some(task) = tasks.pop() {
            match task {
                Task::Visit(visit) => self.visit(visit, text, &mut tasks),
                Task::RestoreCwd(cwd) => self.cwd = cwd,
            }
        }
    }

    fn visit<'tree>(&mut self, mut visit: Visit<'tree>, text: &str, tasks: &mut Vec<Task<'tree>>) {
        let first_command = self.next_command_index();
        if !TRANSPARENT_KINDS.contains(&visit.node.kind()) {
            self.mark_opaque("it has syntax that can run more than its commands");
        }

        self.connect_input(&mut visit, text);
        self.analyse_node(&mut visit, text);

        if starts_subshell(&visit) {
            tasks.push(Task::RestoreCwd(self.cwd.clone()));
        }
        schedule_children(visit, first_command, tasks);
    }

    /// Gives the node its stdin: from the pipe before it, unless a redirection overrides that.
    fn connect_input(&self, visit: &mut Visit, text: &str) {
        if let Some(pipeline_start) = visit.pipeline_start {
            visit.input = self.piped_input(pipeline_start, &visit.input);
        }
        for redirect in redirects_of(visit.node) {
            if let Some(input) = self.redirected_input(redirect, text) {
                visit.input = Rc::new(input);
            }
            visit.trailing_args.extend(arguments_under(redirect));
        }
    }

    /// Analyses the node itself. Its children are visited afterwards.
    fn analyse_node(&mut self, visit: &mut Visit, text: &str) {
        let node = visit.node;
        match node.kind() {
            "command" => {
                let trailing_args = std::mem::take(&mut visit.trailing_args);
                self.analyse_command_node(node, trailing_args, text, &visit.input);
            }
            "file_redirect" => self.analyse_file_redirect(node, text),
            "heredoc_redirect" => self.analyse_heredoc(node, text, &visit.input),
            "variable_assignment" => self.analyse_assignment(field_text(node, "name", text), node, text),
            "for_statement" => self.analyse_assignment(field_text(node, "variable", text), node, text),
            "function_definition" => {
                self.check_function(field_text(node, "name", text), field_text(node, "body", text));
            }
            "expansion" if expansion_can_run_code(node_text(node, text)) => {
                self.mark_opaque("it has an expansion that can run more than its commands");
            }
            _ => self.check_for_misparse(node, text, &visit.input),
        }
    }

    /// The grammar and bash disagree on what a backslash does in these places.
    fn check_for_misparse(&mut self, node: Node, text: &str, input: &Rc<Input>) {
        let source = node_text(node, text);
        match node.kind() {
            "command_substitution" if source.starts_with('`') && source.contains('\\') => {
                self.mark_opaque("it has escapes between backticks");
                let inner = source.trim_matches('`').replace("\\`", "`").replace("\\\\", "\\");
                self.analyse_nested_bash(&inner, input);
            }
            "comment" if !comment_can_follow(&text[..node.start_byte()]) => {
                self.mark_opaque("it has a # that may start no comment");
                self.analyse_without_grammar(source, input);
            }
            "word" | "extglob_pattern" if word_may_hide_command(source) => {
                self.mark_opaque("it has a word that the grammar may have misread");
                self.analyse_without_grammar(source, input);
            }
            _ => {}
        }
    }

    fn analyse_command_node<'tree>(
        &mut self,
        node: Node<'tree>,
        trailing_args: Vec<Node<'tree>>,
        text: &str,
        input: &Rc<Input>,
    ) {
        for assignment in children_of_kind(node, "variable_assignment") {
            let name = node_text(assignment, text).split('=').next().unwrap_or_default();
            self.assign(name, UNKNOWN.to_string(), VariableScope::Environment);
        }

        let mut parts = children_in_field(node, "name");
        parts.extend(children_in_field(node, "argument"));
        parts.extend(trailing_args);

        let words = self.command_words(&parts, text);
        self.analyse_command(words, input);
    }

    fn command_words(&self, parts: &[Node], text: &str) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        let mut previous_end = 0;
        for &part in parts {
            let word = self.word_value(part, text);

            // A backslash and a newline join what is on either side, which the grammar takes for two words.
            let gap = text.get(previous_end..part.start_byte());
            let continues_previous = gap.is_some_and(|gap| gap.replace("\\\n", "").is_empty());
            match words.last_mut() {
                Some(previous) if continues_previous => {
                    previous.text.push_str(&word.text);
                    previous.literal &= word.literal;
                }
                _ => words.push(word),
            }
            previous_end = part.end_byte();
        }
        words
    }

    /// `name=value`, or `for name in values`.
    fn analyse_assignment(&mut self, name: &str, node: Node, text: &str) {
        let nodes = children_in_field(node, "value").into_iter().take(MAX_LOOP_VALUES);
        let values: Vec<String> = nodes.map(|value| self.word_value(value, text).text).collect();

        let mut value = values.join(",");
        if values.len() > 1 {
            // A loop's values are kept as `{a,b}`, which the check of paths expands.
            value = format!("{{{value}}}");
        }
        self.assign(name, value, VariableScope::Shell);
    }
}

fn starts_subshell(visit: &Visit) -> bool {
    match visit.node.kind() {
        "subshell" | "command_substitution" | "process_substitution" => true,
        "pipeline" => visit.pipeline_start.is_none(),
        _ => false,
    }
}

/// Puts the children on the stack so that the first is visited first. `first_command` is the index of the first
/// command in `parent`.
fn schedule_children<'tree>(mut parent: Visit<'tree>, first_command: usize, tasks: &mut Vec<Task<'tree>>) {
    let kind = parent.node.kind();
    let children = named_children(parent.node);
    // The trailing arguments belong to the last command before the redirection.
    let takes_trailing_args = if kind == "redirected_statement" { children.first() } else { children.last() };

    for (index, child) in children.iter().enumerate().rev() {
        let mut visit =
            Visit { node: *child, input: Rc::clone(&parent.input), pipeline_start: None, trailing_args: Vec::new() };
        if kind == "pipeline" && index > 0 {
            visit.pipeline_start = Some(first_command);
        }
        if Some(child) == takes_trailing_args {
            visit.trailing_args = std::mem::take(&mut parent.trailing_args);
        }
        tasks.push(Task::Visit(visit));
    }
}

/// Whether `${...}` does more than give a value, as `${!x}`, `${x@P}`, `${x[i]}`, `${x=y}` and `${x:i}` do.
fn expansion_can_run_code(expansion: &str) -> bool {
    let has_operator = expansion.contains(['!', '@', '[', '=', '`']);
    let may_have_offset = expansion.contains(':') && !expansion.contains(":-");
    let has_inner_expansion = expansion.chars().skip(1).any(|c| c == '$');
    has_operator || may_have_offset || has_inner_expansion
}

/// Whether bash surely takes a `#` after this text for the start of a comment.
fn comment_can_follow(before: &str) -> bool {
    let starts_a_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
    let blank_is_escaped = ["\\ ", "\\\t", "\\\n"].iter().any(|escaped| before.ends_with(escaped));
    starts_a_word && !blank_is_escaped
}

/// Whether what the grammar took for a plain word holds a substitution or a line break.
fn word_may_hide_command(word: &str) -> bool {
    let without_escaped_backticks = word.replace("\\`", "");
    without_escaped_backticks.contains(['`', '\n']) || word.contains("$(")
}
