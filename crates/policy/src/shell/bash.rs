//! Walking the syntax tree of bash text, without recursion, since the text decides how deep the tree is.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::words::{children, source};
use super::{Analysis, Input};
use crate::script::among;
use crate::{UNKNOWN, Word};

/// Recovery from errors can take the parser very long.
const PARSE_TIME: Duration = Duration::from_secs(2);
/// Syntax that runs nothing but the commands in it. With arithmetic, arrays or `[[`, a variable's value can run code.
const TRANSPARENT: &str = "program list pipeline command command_name subshell compound_statement redirected_statement negated_command \
    if_statement elif_clause else_clause while_statement for_statement do_group case_statement case_item comment \
    word number string string_content raw_string ansi_c_string concatenation brace_expression extglob_pattern \
    simple_expansion expansion variable_name special_variable_name variable_assignment variable_assignments \
    command_substitution process_substitution file_redirect file_descriptor herestring_redirect \
    heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end";

pub(super) fn parse(text: &str) -> Option<Tree> {
    let (mut parser, started) = (Parser::new(), Instant::now());
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut in_time =
        |_: &_| if started.elapsed() < PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
}

/// The text less its here-documents with a quoted delimiter, and their bodies. The grammar fails on some that bash takes.
fn without_quoted_documents(text: &str) -> Option<(String, String)> {
    let (mut rest, mut bodies, mut lines) = (String::new(), String::new(), text.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        let start = line.split_once("<<").and_then(|(before, after)| {
            let (delimiter, after) =
                after.trim_start_matches(['-', ' ']).strip_prefix(['\'', '"'])?.split_once(['\'', '"'])?;
            // After a quote or a # that is still open, it would be no here-document.
            (!before.contains('#') && ['\'', '"'].iter().all(|&quote| before.matches(quote).count() % 2 == 0))
                .then_some((before, delimiter, after))
        });
        let (before, delimiter, after) = start.unwrap_or((line, "", ""));
        rest.extend([before, after]);
        if start.is_some() {
            bodies.extend(lines.by_ref().take_while(|line| line.trim() != delimiter));
        }
    }
    (!bodies.is_empty()).then_some((rest, bodies))
}

struct Visit<'t> {
    node: Node<'t>,
    input: Rc<Input>,
    /// In a pipeline: how many commands came before it. Those since then feed this one.
    piped_from: Option<usize>,
    /// The grammar files the arguments after a redirection under that redirection.
    late_args: Vec<Node<'t>>,
}

enum Task<'t> {
    Visit(Visit<'t>),
    /// A subshell has ended.
    Return(Option<PathBuf>),
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl Analysis<'_> {
    pub(super) fn bash(&mut self, text: &str, input: Rc<Input>) {
        // A final backslash stands for itself in bash, and is an error to the grammar.
        let text = text.strip_suffix('\\').filter(|rest| !rest.ends_with('\\')).unwrap_or(text);
        let tree = parse(text);
        if let Some((rest, bodies)) =
            tree.as_ref().filter(|tree| tree.root_node().has_error()).and_then(|_| without_quoted_documents(text))
        {
            self.opaque("it has a here-document that the grammar cannot place");
            return self
                .nested(rest.len(), |this| this.bash(&rest, Rc::new(Input { text: bodies, downloaded: false })));
        }
        if text.contains(|c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c)) {
            self.opaque("it has unusual whitespace");
        }
        if let Some(tree) = &tree {
            let mut tasks = vec![Task::Visit(Visit {
                node: tree.root_node(),
                input: input.clone(),
                piped_from: None,
                late_args: Vec::new(),
            })];
            while let Some(task) = tasks.pop() {
                match task {
                    Task::Visit(visit) => self.visit(visit, text, &mut tasks),
                    Task::Return(cwd) => self.cwd = cwd,
                }
            }
        }
        if tree.is_none_or(|tree| tree.root_node().has_error()) {
            self.script.parsed &= self.nesting > 0;
            self.opaque("it does not parse");
            self.roughly(text, &input);
        }
    }

    /// Bash runs the lines before a syntax error, and may take what the grammar does not. So all is taken for commands.
    fn roughly(&mut self, text: &str, input: &Rc<Input>) {
        for pipeline in text.split([';', '&', '\n', '(', ')', '`']) {
            let start = self.script.commands.len();
            for piece in pipeline.split('|') {
                let words = piece
                    .split_whitespace()
                    .skip_while(|word| among("if then else elif do while until ! {", word) || word.contains('='));
                let word = |word: &str| Word {
                    literal: false,
                    ..Word::plain(&self.rough_value(&word.replace(['\'', '"', '\\'], "")))
                };
                self.command(words.map(word).collect(), &self.piped(start, input));
            }
        }
    }

    fn rough_value(&self, word: &str) -> String {
        match ["~", "$HOME", "${HOME}"].iter().find_map(|home| word.strip_prefix(home)).zip(self.variable("HOME")) {
            Some((rest, home)) => home + rest,
            None => word.replace('$', &UNKNOWN.to_string()),
        }
    }

    fn visit<'t>(
        &mut self,
        Visit { node, input, piped_from, mut late_args }: Visit<'t>,
        text: &str,
        tasks: &mut Vec<Task<'t>>,
    ) {
        let (kind, whole, start) = (node.kind(), source(node, text), self.script.commands.len());
        let mut input = piped_from.map_or(input.clone(), |from| self.piped(from, &input));
        if !among(TRANSPARENT, kind) {
            self.opaque("it has syntax that can run more than its commands");
        }
        let redirects =
            if matches!(kind, "command" | "redirected_statement") { fields(node, "redirect") } else { Vec::new() };
        let here_strings = children(node)
            .into_iter()
            .filter(|child| child.kind() == "herestring_redirect" && !redirects.contains(child));
        for redirect in redirects.iter().copied().chain(here_strings) {
            input = self.redirected_input(redirect, text).map_or(input, Rc::new);
            late_args.extend(fields(redirect, "destination").into_iter().skip(1).chain(fields(redirect, "argument")));
        }
        match kind {
            "command" => self.simple_command(node, std::mem::take(&mut late_args), text, &input),
            "file_redirect" => self.redirect(node, text),
            "heredoc_redirect" => self.here_document(node, text, &input),
            "variable_assignment" | "for_statement" => {
                let name = node.child_by_field_name(if kind == "for_statement" { "variable" } else { "name" });
                let values: Vec<Word> =
                    fields(node, "value").into_iter().take(16).map(|value| self.word(value, text)).collect();
                // A loop's values are written as braces, which the judging of paths expands.
                let value = values.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(",");
                let value = if values.len() > 1 { format!("{{{value}}}") } else { value };
                self.assign(name.map_or("", |name| source(name, text)), value, false);
            }
            "function_definition" => {
                let [name, body] =
                    ["name", "body"].map(|field| node.child_by_field_name(field).map_or("", |part| source(part, text)));
                self.function(name, body);
            }
            "expansion"
                if whole.contains(['!', '@', '[', '=', '`'])
                    || (whole.contains(':') && !whole.contains(":-"))
                    || whole[1..].contains('$') =>
            {
                self.opaque("it has an expansion that can run more than its commands");
            }
            // The grammar and bash disagree on what a backslash does in these places.
            "command_substitution" if whole.starts_with('`') && whole.contains('\\') => {
                self.opaque("it has escapes between backticks");
                let inner = whole.trim_matches('`').replace("\\`", "`").replace("\\\\", "\\");
                self.nested(inner.len(), |this| this.bash(&inner, input.clone()));
            }
            "comment"
                if text[..node.start_byte()].ends_with("\\ ")
                    || text[..node.start_byte()].ends_with(|c| !" \t\n;&|(".contains(c))
                    || text[..node.start_byte()].ends_with("\\\t")
                    || text[..node.start_byte()].ends_with("\\\n") =>
            {
                self.opaque("it has a # that may start no comment");
                self.roughly(whole, &input);
            }
            "word" | "extglob_pattern" if whole.replace("\\`", "").contains(['`', '\n']) || whole.contains("$(") => {
                self.opaque("it has a word that the grammar may have misread");
                self.roughly(whole, &input);
            }
            _ => {}
        }

        let inner: Vec<Node> = children(node).into_iter().filter(Node::is_named).collect();
        if matches!(kind, "subshell" | "command_substitution" | "process_substitution")
            || (kind == "pipeline" && piped_from.is_none())
        {
            tasks.push(Task::Return(self.cwd.clone()));
        }
        let heir = if kind == "redirected_statement" { inner.first() } else { inner.last() };
        for (at, &child) in inner.iter().enumerate().rev() {
            let late_args = if Some(&child) == heir { std::mem::take(&mut late_args) } else { Vec::new() };
            let piped_from = (kind == "pipeline" && at > 0).then_some(start);
            tasks.push(Task::Visit(Visit { node: child, input: input.clone(), piped_from, late_args }));
        }
    }

    fn simple_command(&mut self, node: Node, late_args: Vec<Node>, text: &str, input: &Rc<Input>) {
        for assignment in children(node).into_iter().filter(|child| child.kind() == "variable_assignment") {
            let name = source(assignment, text).split('=').next().unwrap_or_default();
            self.assign(name, UNKNOWN.into(), true);
        }
        let (mut words, mut end): (Vec<Word>, _) = (Vec::new(), 0);
        for part in fields(node, "name").into_iter().chain(fields(node, "argument")).chain(late_args) {
            let word = self.word(part, text);
            // A backslash and a newline join what they part, which the grammar takes for two words.
            let is_joined = text.get(end..part.start_byte()).is_some_and(|gap| gap.replace("\\\n", "").is_empty());
            match words.last_mut().filter(|_| is_joined) {
                Some(last) => {
                    (last.text, last.literal) =
                        (std::mem::take(&mut last.text) + &word.text, last.literal && word.literal)
                }
                None => words.push(word),
            }
            end = part.end_byte();
        }
        self.command(words, input);
    }

    fn redirected_input(&self, redirect: Node, text: &str) -> Option<Input> {
        let last = children(redirect).into_iter().rfind(|child| child.is_named() && child.kind() != "heredoc_end")?;
        match redirect.kind() {
            "heredoc_redirect" => Some(Input { text: source(last, text).into(), downloaded: false }),
            "file_redirect" if !source(redirect, text).starts_with('<') => None,
            _ => Some(self.word(last, text)).map(|word| Input { text: word.text, downloaded: word.downloaded }),
        }
    }

    fn redirect(&mut self, node: Node, text: &str) {
        let Some(target) = node.child_by_field_name("destination").map(|target| self.word(target, text)) else {
            return;
        };
        let operator =
            children(node).into_iter().find(|child| !child.is_named()).map_or("", |operator| operator.kind());
        let is_descriptor =
            operator.ends_with('&') && target.text.trim_end_matches('-').chars().all(|c| c.is_ascii_digit());
        if operator.contains('>') && !is_descriptor && !among("/dev/null /dev/stdout /dev/stderr", &target.text) {
            self.opaque("it redirects into a file");
            self.writes_to(&target.text);
        } else if target.text.starts_with("/dev/tcp") || target.text.starts_with("/dev/udp") || !target.literal {
            self.opaque("it may read from the network");
        }
        self.script.redirects.push(target);
    }

    /// The grammar finds only some of the substitutions in a here-document.
    fn here_document(&mut self, node: Node, text: &str, input: &Rc<Input>) {
        let part = |kind| {
            children(node).into_iter().find(|child| child.kind() == kind).map_or("", |child| source(child, text))
        };
        let body = part("heredoc_body");
        if part("heredoc_start").contains(['\'', '"', '\\']) {
            return;
        }
        if body.contains(['`', '$', '\\']) {
            self.opaque("its here-document has substitutions");
        }
        let body = body.replace("\\`", "").replace("\\$", "");
        let in_brackets = body.split("$(").skip(1).map(|rest| rest.split(')').next().unwrap_or_default());
        for inner in body.split('`').skip(1).step_by(2).chain(in_brackets) {
            self.nested(inner.len(), |this| this.bash(inner, input.clone()));
        }
    }
}
