//! Judging each host that one running program connects to, and asking a person about a new one while the connection waits.

use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use toolrack_api::backend::visible;
use toolrack_api::{Answer, Approval, NoAnswer, clip};
use toolrack_exec::{Command, Owners, Trust, package_mirrors};
use toolrack_net::proxy::{Admission, HostJudge, RefusedHost};
use toolrack_net::{Destination, HostPattern, Http, Permit};
use toolrack_types::{Effect, Standing, lock};

use super::Remembered;
use super::gateway::CallNetwork;
use super::refusal::Refusal;
use super::remembered::AllowedHosts;
use crate::settings::Settings;
use crate::{Engine, SessionState};

const MAX_SHOWN_COMMAND_BYTES: usize = 2000;
/// A person who has refused this many hosts is not asked about the command's others.
const MAX_REFUSALS: usize = 3;

/// What a program reaches with no question.
enum Reach {
    /// Its call said `network: false`.
    Nothing,
    /// What a person has allowed.
    Approved,
    PublicHosts,
    /// A service's own list.
    Listed(Vec<HostPattern>),
}

pub(super) struct CommandHosts {
    call: Arc<CallNetwork>,
    reach: Reach,
    /// A service belongs to no session, and nobody is asked about it.
    is_service: bool,
    /// The command, as a question shows it.
    text: String,
    mirrors: OnceLock<Vec<Destination>>,
    answers: Mutex<Answers>,
    /// Held while a person is asked, since their answer may cover the connections that wait behind it.
    turn: tokio::sync::Mutex<()>,
}

/// What a person has said about this one command.
#[derive(Default)]
struct Answers {
    allowed: Vec<AllowedHosts>,
    refused: Vec<(AllowedHosts, RefusedHost)>,
    waited: Duration,
    asking_since: Option<Instant>,
}

enum Judgement {
    Decided(Admission),
    /// A person could allow it. If none does, this is the refusal.
    Ask {
        is_private: bool,
        refusal: RefusedHost,
    },
}

impl CommandHosts {
    pub fn new(call: Arc<CallNetwork>, command: &Command, trust: Trust) -> Self {
        let listed = command.service.as_ref().and_then(|service| service.hosts.clone());
        let reach = match trust {
            Trust::Service => listed.map_or(Reach::PublicHosts, Reach::Listed),
            _ if command.network == Some(false) => Reach::Nothing,
            Trust::Confined { network: true, .. } => Reach::PublicHosts,
            _ => Reach::Approved,
        };
        let text = clip(&command.text(), MAX_SHOWN_COMMAND_BYTES).into_owned();
        let is_service = trust == Trust::Service;
        Self {
            call,
            reach,
            is_service,
            text,
            mirrors: OnceLock::new(),
            answers: Mutex::default(),
            turn: Default::default(),
        }
    }

    fn session(&self) -> Option<Arc<SessionState>> {
        if self.is_service { None } else { self.call.session.upgrade() }
    }

    /// Whether it is a usual registry of packages, or one that the user's own settings name.
    fn is_registry(&self, to: &Destination, engine: &Engine) -> bool {
        let mirrors = || self.mirrors.get_or_init(|| package_mirrors(engine.folders().user_home.as_deref()));
        to.is_package_registry() || mirrors().iter().any(|mirror| mirror.covers(to))
    }

    /// Like `judge_by_settings`, and a server of the session's own commands is always let through.
    fn judge(&self, to: &Destination) -> Judgement {
        let judgement = self.judge_by_settings(to);
        // Looking for such a server takes a few milliseconds, so it comes last.
        let Some(session) = self.session().filter(|_| !matches!(judgement, Judgement::Decided(Ok(_)))) else {
            return judgement;
        };
        let mut permit = session.engine.closed_permit(&session.engine.settings());
        permit.named = vec![to.clone()];
        permit.job_servers = session.job_servers(Owners::Confined);
        if permit.is_job_server(to) { Judgement::Decided(Ok(permit.into_http())) } else { judgement }
    }

    /// It goes by the settings as they are now, so a change binds the jobs that already run.
    fn judge_by_settings(&self, to: &Destination) -> Judgement {
        let refused = |reason: &str| Judgement::Decided(Err(RefusedHost::for_good(to, reason)));
        let Some(engine) = self.call.engine.upgrade() else {
            return refused("cannot be reached, since toolrack has ended");
        };
        let settings = engine.settings();
        let session = self.session();
        let is_registry = self.is_registry(to, &engine);

        let mut permit = engine.closed_permit(&settings);
        permit.named = vec![to.clone()];
        permit.trusts_names = is_registry;
        let admitted = |permit: Permit| Judgement::Decided(Ok(permit.into_http()));

        let is_private = match permit.standing(to) {
            Standing::Barred(reason) => return refused(&reason),
            standing => standing == Standing::Outside,
        };
        match &self.reach {
            Reach::Nothing => return refused("is out of reach, since the call said network: false"),
            Reach::Listed(patterns) if patterns.iter().any(|pattern| pattern.matches(&to.host, to.port)) => {
                permit.trusts_names = true;
                return admitted(permit);
            }
            Reach::Listed(_) => return refused("is not among the hosts in its settings"),
            Reach::PublicHosts if !is_private => return admitted(permit),
            Reach::PublicHosts | Reach::Approved => {}
        }

        let is_private_open = !is_private || session.as_ref().is_some_and(|session| session.remembers_private(to));
        let is_open = matches!(self.reach, Reach::PublicHosts) || self.is_approved(to, is_registry, &settings);
        if self.was_named(to) || (is_open && is_private_open) {
            return admitted(permit);
        }
        let reason = if is_private {
            "is a private address, and not in network.allow_private"
        } else {
            "needs --allow-external or a person's approval"
        };
        Judgement::Ask { is_private, refusal: RefusedHost::for_now(to, reason) }
    }

    /// Whether a person has allowed this very host for this command.
    fn was_named(&self, to: &Destination) -> bool {
        let is_this = |allowed: &AllowedHosts| matches!(allowed, AllowedHosts::One(host) if host.covers(to));
        self.call.named.iter().any(|named| named.covers(to)) || lock(&self.answers).allowed.iter().any(is_this)
    }

    fn is_approved(&self, to: &Destination, is_registry: bool, settings: &Settings) -> bool {
        lock(&self.answers).allowed.iter().any(|allowed| allowed.covers(to, is_registry))
            || self.session().is_some_and(|session| session.remembers_host(to, is_registry, settings))
    }

    async fn judge_and_ask(&self, to: &Destination) -> Admission {
        if let Judgement::Decided(admission) = self.judge(to) {
            return admission;
        }
        let _turn = self.turn.lock().await;
        let (is_private, refusal) = match self.judge(to) {
            Judgement::Decided(admission) => return admission,
            Judgement::Ask { is_private, refusal } => (is_private, refusal),
        };
        let (Some(session), Some(approver)) = (self.session(), self.call.approver()) else { return Err(refusal) };

        let is_registry = !is_private && self.is_registry(to, &session.engine);
        let subject = if is_registry { AllowedHosts::Registries } else { AllowedHosts::One(to.clone()) };
        if let Some(mut earlier) = self.earlier_refusal(&subject) {
            earlier.to = to.clone();
            return Err(earlier);
        }
        let mut remembered = Remembered { hosts: vec![subject.clone()], ..Remembered::default() };
        remembered.private.extend(is_private.then(|| to.clone()));

        let settings = session.engine.settings();
        let approval = self.approval(to, &refusal, &remembered, &session.engine);
        let asking = Stopwatch::start(&self.answers);
        let answer = tokio::time::timeout(settings.approval_timeout, approver.ask(approval)).await;
        drop(asking);

        let failure = match answer {
            Ok(answer) if answer.is_yes() => {
                self.call.audit(to, true, Some(answer.name().into()));
                lock(&self.answers).allowed.push(subject);
                session.remember(answer, remembered).await;
                return self.judge(to).into_admission();
            }
            Ok(Answer::Unanswered(cause)) => Refusal::Unanswered(cause),
            Ok(_) => Refusal::ByPerson,
            Err(_) => Refusal::TimedOut(settings.approval_timeout),
        };
        let refusal = match failure {
            Refusal::ByPerson => RefusedHost::for_good(to, "was refused by a person; do not work around that"),
            Refusal::Unanswered(NoAnswer::CannotAsk) => return Err(refusal),
            _ => refusal,
        };
        self.call.audit(to, false, Some(failure.name().into()));
        lock(&self.answers).refused.push((subject, refusal.clone()));
        Err(refusal)
    }

    fn earlier_refusal(&self, subject: &AllowedHosts) -> Option<RefusedHost> {
        let refused = &lock(&self.answers).refused;
        let same = refused.iter().find(|(known, _)| known == subject);
        same.or(refused.get(MAX_REFUSALS - 1)).map(|(_, refusal)| refusal.clone())
    }

    fn approval(&self, to: &Destination, refusal: &RefusedHost, remembered: &Remembered, engine: &Engine) -> Approval {
        let mut details = format!("This command is running, and waits to connect to {to}:\n\n{}", self.text);
        if remembered.hosts == [AllowedHosts::Registries] {
            details += "\n\nA yes also lets it reach the other package registries.";
        }
        engine.settings().snapshot.secrets.text(&mut details);

        let reason = format!("{to} {}", refusal.reason);
        let mut approval = Approval::new(&self.call.tool, self.call.tier, vec![Effect::External], &reason, &details);
        let workspace = engine.roots.base().display();
        approval.lasting = Some(visible(&format!("{}, in the workspace {workspace} only", remembered.describe())));
        approval
    }
}

impl Judgement {
    fn into_admission(self) -> Admission {
        match self {
            Self::Decided(admission) => admission,
            Self::Ask { refusal, .. } => Err(refusal),
        }
    }
}

/// Counts the time of one question, also if that is dropped.
struct Stopwatch<'a>(&'a Mutex<Answers>);

impl<'a> Stopwatch<'a> {
    fn start(answers: &'a Mutex<Answers>) -> Self {
        lock(answers).asking_since = Some(Instant::now());
        Self(answers)
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let mut answers = lock(self.0);
        let asked_for = answers.asking_since.take().map(|since| since.elapsed()).unwrap_or_default();
        answers.waited += asked_for;
    }
}

impl HostJudge for CommandHosts {
    fn admit(self: Arc<Self>, to: Destination) -> Pin<Box<dyn Future<Output = Admission> + Send>> {
        Box::pin(async move {
            let admission = self.judge_and_ask(&to).await;
            self.call.note(&to, admission.is_ok());
            admission
        })
    }

    fn admit_unasked(&self, to: &Destination) -> Option<Http> {
        self.judge_by_settings(to).into_admission().ok()
    }

    fn private_names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.call.named.iter().map(|named| named.host.clone()).collect();
        if let Reach::Listed(patterns) = &self.reach {
            names.extend(patterns.iter().filter_map(HostPattern::name).map(String::from));
        }
        if let Some(engine) = self.call.engine.upgrade() {
            names
                .extend(engine.settings().network.allow_private.iter().filter_map(HostPattern::name).map(String::from));
        }
        names
    }

    fn may_admit_any(&self) -> bool {
        match &self.reach {
            Reach::Nothing => false,
            Reach::PublicHosts => true,
            Reach::Listed(patterns) => !patterns.is_empty(),
            Reach::Approved => {
                !self.call.named.is_empty()
                    || self.call.approver().is_some()
                    || self.call.has_saved_hosts
                    || self.session().is_some_and(|session| session.remembers_any_host())
            }
        }
    }

    fn time_spent_asking(&self) -> Duration {
        let answers = lock(&self.answers);
        answers.waited + answers.asking_since.map(|since| since.elapsed()).unwrap_or_default()
    }
}
