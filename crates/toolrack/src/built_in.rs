//! The groups that come with toolrack, each behind its feature.

use crate::Builder;

/// The built-in groups.
impl Builder {
    /// Adds every built-in group, as the binary does.
    #[cfg(feature = "cli")]
    pub fn with_all(self) -> Self {
        self.with_files()
            .with_code()
            .with_shell()
            .with_script()
            .with_web()
            .with_memory()
            .with_browser()
            .with_desktop()
            .with_media()
            .with_chat()
            .with_skills()
            .with_extensions()
            .with_agents()
            .with_console()
    }

    /// Adds the group `files`: reading, searching, editing, patching, moving and undo.
    #[cfg(feature = "files")]
    pub fn with_files(self) -> Self {
        self.group(toolrack_files::FilesGroup)
    }

    /// Adds the group `code`: outlines, definitions, references, problems and renames, with language servers.
    #[cfg(feature = "code")]
    pub fn with_code(self) -> Self {
        self.group(toolrack_code::CodeGroup)
    }

    /// Adds the group `shell`: commands, jobs and a look at git.
    #[cfg(feature = "shell")]
    pub fn with_shell(self) -> Self {
        self.group(toolrack_shell::ShellGroup)
    }

    /// Adds the group `web`: fetching, searching, and YouTube's transcripts.
    #[cfg(feature = "web")]
    pub fn with_web(self) -> Self {
        self.group(toolrack_web::WebGroup)
    }

    /// Adds the group `memory`: facts and transcripts that last, in a store under toolrack's state folder.
    #[cfg(feature = "memory")]
    pub fn with_memory(self) -> Self {
        self.group(toolrack_memory::MemoryGroup)
    }

    /// Adds the group `script`: `execute`, which chains calls in JavaScript.
    #[cfg(feature = "script")]
    pub fn with_script(self) -> Self {
        self.group(toolrack_script::ScriptGroup)
    }

    /// Adds the group `skills`: finding and loading skills, and the `AGENTS.md` files that apply to a path.
    #[cfg(feature = "skills")]
    pub fn with_skills(self) -> Self {
        self.group(toolrack_skills::SkillsGroup)
    }

    /// Adds the drop-in tools beside the settings, the MCP servers that they name, and `plugin_install`.
    #[cfg(feature = "extend")]
    pub fn with_extensions(mut self) -> Self {
        self.has_extensions = true;
        self.group(toolrack_extend::ExtendGroup).group(toolrack_bridge::BridgeGroup)
    }

    /// Adds the groups `agents` and `user`, and the settings that an [`Agent`](crate::Agent) needs.
    #[cfg(feature = "agents")]
    pub fn with_agents(self) -> Self {
        self.group(toolrack_agents::AgentsGroup)
    }

    /// Adds `canvas_show`, which shows things in the console of an [`HttpServer`](crate::HttpServer), and `[http]`.
    #[cfg(feature = "http")]
    pub fn with_console(self) -> Self {
        self.group(toolrack_http::ConsoleGroup)
    }

    /// Adds the group `browser`, which drives Chromium.
    #[cfg(feature = "browser")]
    pub fn with_browser(self) -> Self {
        self.group(toolrack_browser::BrowserGroup)
    }

    /// Adds the group `desktop`, which sees and uses the screen.
    #[cfg(feature = "desktop")]
    pub fn with_desktop(self) -> Self {
        self.group(toolrack_desktop::DesktopGroup)
    }

    /// Adds the group `media`: `vision`, and making pictures, speech and PDFs.
    #[cfg(feature = "media")]
    pub fn with_media(self) -> Self {
        self.group(toolrack_media::MediaGroup)
    }

    /// Adds the group `chat`: sending to Telegram, Slack and LINE, and the todo list.
    #[cfg(feature = "chat")]
    pub fn with_chat(self) -> Self {
        self.group(toolrack_chat::ChatGroup)
    }
}
