//! An agent that can read the current folder, on the model that the user's settings name.
//!
//! ```sh
//! cargo run --example agent -- 'What does this project do?'
//! ```

use toolrack::{Agent, Event, Result, Toolrack};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let task = std::env::args().nth(1).unwrap_or_default();

    let toolrack = Toolrack::builder().with_files().with_agents().user_settings().build()?;
    let mut agent = Agent::new(toolrack.session())?.instructions("Answer in one sentence.").on_event(show_call);

    let report = agent.run(&task).await;
    println!("{:?}: {}", report.status, report.output_text());
    Ok(())
}

fn show_call(event: Event) {
    if let Event::Call(tool, arguments) = event {
        eprintln!("{tool} {arguments}");
    }
}
