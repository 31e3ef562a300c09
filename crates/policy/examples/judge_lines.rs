//! Analyses each line of stdin as bash, and runs none. It prints whether the line parsed, and why it is T4 if it is.
//! `bench/shell_grammar.py` uses it.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use toolrack_policy::shell::{ShellContext, Source, analyse};

fn main() -> io::Result<()> {
    let workspace = PathBuf::from("/home/user/project");
    let writable = vec![workspace.clone(), "/tmp".into()];
    let context = ShellContext {
        cwd: workspace.clone(),
        home: Some("/home/user".into()),
        workspace: Some(workspace),
        writable,
        ..ShellContext::default()
    };

    for line in io::stdin().lock().lines() {
        let script = analyse(&Source::Bash(line?), &context);
        let danger = script.danger.unwrap_or_default();
        writeln!(io::stdout(), "{}\t{}", script.parsed, danger.escape_debug())?;
    }
    Ok(())
}
