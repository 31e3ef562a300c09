//! Reading the commands of a plan: what they would run, which paths that concerns, and how far each is trusted.

use std::path::PathBuf;

use toolrack_api::backend::RequestedAccess;
use toolrack_api::{Context, clip};
use toolrack_exec::{Command, CommandGrants, GrantedCommand, GrantedHelper, Isolation, Language, Needs, Rights, Trust};
use toolrack_fs::{Access, ClientFiles, Place};
use toolrack_policy::shell::{self, ShellContext, Source};
use toolrack_policy::{Policy, Script, UNKNOWN};
use toolrack_types::{Effect, Result, Standing, Tier, bail};

use super::GateCall;

/// Up to this size, analysis is quicker than a change of thread.
const SHORT_BYTES: usize = 2000;
/// How many of a command's words are tried as paths.
const MAX_CHECKED_WORDS: usize = 500;

/// What the gate found out about the commands of a plan.
#[derive(Default)]
pub(super) struct AnalysedCommands {
    /// All of them as one, for the policy.
    pub script: Option<Script>,
    /// What they plainly destroy for good, if that is too little to make the call T4. No remembered approval covers it.
    pub lasting_loss: Option<String>,
    /// In the order of the plan.
    each: Vec<AnalysedCommand>,
}

struct AnalysedCommand {
    text: String,
    /// `sandbox.exempt` covers it, or it asks a person to run it with no sandbox.
    is_unconfined: bool,
}

/// What the verdict lets a call's programs do.
pub(super) struct Clearance<'a> {
    pub policy: &'a Policy,
    pub effects: &'a [Effect],
    /// A rule or a person allowed this very call, which lets its commands write the roots.
    pub is_endorsed: bool,
    pub client_files: &'a [PathBuf],
    pub remembered: Needs,
}

fn source_of(command: &Command) -> Source {
    let Some(code) = &command.code else {
        let args = command.args.iter().map(|arg| arg.to_string_lossy().into_owned());
        return Source::Words(command.programs.iter().take(1).cloned().chain(args).collect());
    };
    match code.language {
        Language::Bash => Source::Bash(code.text.clone()),
        Language::PowerShell => Source::PowerShell(code.text.clone()),
        language => Source::Code { program: language.programs()[0], code: code.text.clone() },
    }
}

fn make_destructive(access: &mut RequestedAccess, reason: &str) {
    access.danger.get_or_insert_with(|| reason.into());
    access.tier = Some(Tier::T4);
}

/// A tool that only reads or writes must not have a way round the gate.
pub(super) fn check_helpers(access: &RequestedAccess, effects: &[Effect]) -> Result<()> {
    let is_far_reaching =
        effects.iter().any(|effect| !matches!(effect, Effect::Read | Effect::Internal | Effect::Write));
    if !is_far_reaching
        && access.helpers.iter().any(|(_, isolation)| matches!(isolation, Isolation::Unconfined | Isolation::Service))
    {
        bail!(Denied, "a call needs the process or the external effect to start a helper with no sandbox");
    }
    Ok(())
}

impl AnalysedCommands {
    pub fn any_is_unconfined(&self) -> bool {
        self.each.iter().any(|command| command.is_unconfined)
    }

    fn add_script(&mut self, script: Script) {
        let Some(all) = &mut self.script else {
            self.script = Some(script);
            return;
        };
        all.text = format!("{}\n{}", all.text, script.text);
        all.commands.extend(script.commands);
        all.also_called.extend(script.also_called);
        all.redirects.extend(script.redirects);
        all.changed.extend(script.changed);
        all.parsed &= script.parsed;
        all.opaque = all.opaque.or(script.opaque);
    }

    /// What the plan's programs may do. Nothing can start until `may_start` is set.
    pub fn grants(&self, access: &RequestedAccess, clearance: &Clearance) -> CommandGrants {
        let may_write = clearance.is_endorsed || clearance.policy.is_open(Effect::Write);
        let is_network_open = clearance.policy.is_open(Effect::External);
        let mut grants = CommandGrants::default();

        for (command, analysed) in access.commands.iter().zip(&self.each) {
            let confined = Trust::Confined { write: may_write, network: command.network.unwrap_or(is_network_open) };
            let trust = if analysed.is_unconfined { Trust::Full } else { confined };
            let rights = Rights {
                trust,
                client_files: clearance.client_files.to_vec(),
                is_recorded: true,
                remembered: clearance.remembered.clone(),
                is_helper: false,
            };
            grants.commands.push(GrantedCommand { command: command.clone(), text: analysed.text.clone(), rights });
        }

        let runs_programs = clearance.effects.contains(&Effect::Process);
        let network = clearance.effects.contains(&Effect::External) || (runs_programs && is_network_open);
        for (programs, isolation) in &access.helpers {
            let trust = match isolation {
                Isolation::Unconfined => Trust::Full,
                Isolation::Service => Trust::Service,
                Isolation::ReadOnly => Trust::Inspecting,
                Isolation::Observing => Trust::Confined { write: false, network: false },
                _ => Trust::Confined { write: runs_programs && may_write, network },
            };
            grants.helpers.push(GrantedHelper {
                programs: programs.clone(),
                trust,
                is_offline: *isolation == Isolation::Observing,
            });
        }
        grants
    }
}

impl GateCall {
    /// Reads the plan's commands, and adds to `access` what they turn out to need.
    pub(super) async fn analyse_commands(
        &self,
        access: &mut RequestedAccess,
        cx: &Context,
    ) -> Result<AnalysedCommands> {
        let mut analysed = AnalysedCommands::default();
        let commands = std::mem::take(&mut access.commands);
        for command in &commands {
            if command.code.is_none() && command.programs.len() != 1 {
                bail!(InvalidArguments, "a command in a plan names exactly one program");
            }
            let input = String::from_utf8_lossy(command.stdin.as_deref().unwrap_or_default());
            let script = self.analyse(command, &input, cx).await?;
            let is_exempt = script.is_covered_by(self.settings.sandbox.exempt.iter().map(String::as_str));
            let is_unconfined = is_exempt || command.unsandboxed;

            if let Some(danger) = &script.danger {
                make_destructive(access, danger);
            }
            if let Some(loss) = self.lasting_loss(&script, is_unconfined, cx).await? {
                make_destructive(access, &loss);
            }
            if command.unsandboxed && !is_exempt {
                make_destructive(access, "it runs outside the sandbox");
            }
            if command.network == Some(true) {
                access.effects.push(Effect::External);
            }
            if analysed.lasting_loss.is_none() {
                analysed.lasting_loss = self.loss_of_single_files(command, &script, is_unconfined, cx).await?;
            }
            self.add_needs(command, access, cx)?;
            access.paths.push((cx.resolve(&command.cwd.to_string_lossy())?, Access::Read));
            for place in self.exposed_paths(command, &script, is_unconfined, cx)? {
                access.paths.push((place, Access::Read));
            }
            for place in self.changed_client_files(&script, cx) {
                access.paths.push((place, Access::Write));
            }
            analysed.each.push(AnalysedCommand { text: script.text.clone(), is_unconfined });
            analysed.add_script(script);
        }
        access.commands = commands;

        if let Some((job, input)) = access.typed.clone() {
            let mut script = self.analyse(&job.command, &input, cx).await?;
            script.text = input;
            if let Some(danger) = &script.danger {
                make_destructive(access, danger);
            }
            if let Some(loss) = self.lasting_loss(&script, job.confined.is_exempt, cx).await? {
                make_destructive(access, &loss);
            }
            if job.confined.is_exempt {
                make_destructive(access, "the job runs outside the sandbox");
            }
            analysed.add_script(script);
        }
        Ok(analysed)
    }

    async fn analyse(&self, command: &Command, input: &str, cx: &Context) -> Result<Script> {
        let code_bytes = command.code.as_ref().map_or(0, |code| code.text.len());
        let bytes = code_bytes + command.args.iter().map(|arg| arg.len()).sum::<usize>();
        let scope = cx.scope();
        let write_roots = self.session.processes.write_roots(&self.settings.conditions());
        let mut input = clip(input, shell::MAX_BYTES).into_owned();
        if command.terminal {
            // A terminal takes Ctrl-D for itself, so the program never sees it.
            input.retain(|c| c != '\x04');
        }
        let context = ShellContext {
            cwd: command.cwd.clone(),
            home: scope.roots().folders.user_home.clone(),
            workspace: scope.roots().workspace.clone(),
            writable: [scope.writable_roots(), &write_roots].concat(),
            env: command.env.clone(),
            input,
        };
        let source = source_of(command);
        if bytes + context.input.len() <= SHORT_BYTES {
            return Ok(shell::analyse(&source, &context));
        }
        cx.with_files(move |_| Ok(shell::analyse(&source, &context))).await
    }

    /// The denied paths that the command names and that the sandbox would not hide from it.
    fn exposed_paths(
        &self,
        command: &Command,
        script: &Script,
        is_unconfined: bool,
        cx: &Context,
    ) -> Result<Vec<Place>> {
        let trust = if is_unconfined { Trust::Full } else { Trust::Confined { write: false, network: false } };
        if self.session.processes.hides_denied_paths(&self.settings.sandbox, trust) {
            return Ok(Vec::new());
        }
        let mut words = Vec::new();
        for command_words in &script.commands {
            if let Some((program, args)) = command_words.split_first()
                && program.text != "echo"
            {
                words.extend(args);
            }
        }
        words.extend(&script.redirects);

        let is_revealed = self.settings.sandbox.revealed(cx.scope())?;
        let mut exposed = Vec::new();
        for word in words.iter().take(MAX_CHECKED_WORDS).filter(|word| !word.text.contains(UNKNOWN)) {
            // The value of `--file=PATH` counts too.
            let path = command.cwd.join(word.text.rsplit('=').next().unwrap_or_default());
            let Ok(place) = cx.resolve(&path.to_string_lossy()) else { continue };
            let is_denied = matches!(cx.scope().standing(&place, Access::Read), Standing::Barred(_));
            if place.kind().is_some() && is_denied && !is_revealed(place.path()) {
                exposed.push(place);
            }
        }
        Ok(exposed)
    }

    /// The files of agent clients and editors that the command plainly changes. A person is asked about them beforehand,
    /// since the sandbox would refuse the change.
    fn changed_client_files(&self, script: &Script, cx: &Context) -> Vec<Place> {
        if script.changed.is_empty() {
            return Vec::new();
        }
        let files = ClientFiles::find(self.settings.snapshot.scope.clone());
        let paths = script.changed.iter().take(MAX_CHECKED_WORDS);
        let places = paths.filter_map(|path| cx.resolve(path.to_str()?).ok());
        places.filter(|place| files.covers_for_commands(place.path())).collect()
    }
}
