//! Saying what the sandbox has kept a server from, and which key of its table would open that.

use toolrack_api::exec::{Job, Obstacle};

const MAX_NAMED: usize = 3;

/// A note for a failure, about all that the server's program has met since this was last asked.
pub(crate) fn note_about(job: &Job) -> Option<String> {
    let mut stopped = Vec::new();
    // The latest are the likeliest cause.
    for obstacle in job.confined.take_obstacles().iter().rev() {
        stopped.extend(describe(obstacle));
    }
    stopped.truncate(MAX_NAMED);
    if stopped.is_empty() {
        return None;
    }
    Some(format!(
        "[the sandbox stopped the server from {}. Only the user can change that, in the server's table in the settings]",
        stopped.join("; ")
    ))
}

fn describe(obstacle: &Obstacle) -> Option<String> {
    Some(match obstacle {
        Obstacle::Hidden(path) | Obstacle::EnvFileRead(path) | Obstacle::Denied(path) => {
            format!("using {} (see read)", path.display())
        }
        Obstacle::ReadOnly(path) if path.iter().any(|name| name == "__pycache__") => return None,
        Obstacle::ReadOnly(path) => format!("changing files in {} (see write)", path.parent()?.display()),
        Obstacle::NewFolder(path)
        | Obstacle::EnvFileChange(path)
        | Obstacle::Protected(path)
        | Obstacle::GitFile(path, _)
        | Obstacle::Foreign(path) => format!("changing {} (see write)", path.display()),
        Obstacle::ClientFile(path) => format!("changing {} (see sandbox)", path.display()),
        Obstacle::Host(refused) => format!("reaching {}, which {} (see hosts)", refused.to, refused.reason),
        Obstacle::Memory { limit_mb } => format!("taking over {limit_mb} MiB of memory (see sandbox)"),
        Obstacle::Processes { limit } => format!("having {limit} processes (see sandbox)"),
        _ => return None,
    })
}
