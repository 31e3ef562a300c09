//! The events that toolrack listens to.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{browser, fetch, input, network, page, runtime, target};

pub(crate) enum Event {
    Attached(target::AttachedToTarget),
    Detached(target::DetachedFromTarget),
    DownloadWillBegin(browser::DownloadWillBegin),
    DownloadProgress(browser::DownloadProgress),
    WebSocketCreated(network::WebSocketCreated),
    RequestPaused(fetch::RequestPaused),
    InTab(TabEvent),
}

/// An event in the session of a tab, or of one of its frames.
pub(crate) enum TabEvent {
    NavigationRequested(page::FrameRequestedNavigation),
    StartedLoading(page::FrameLoading),
    StoppedLoading(page::FrameLoading),
    DocumentParsed,
    Navigated(page::FrameNavigated),
    NavigatedWithinDocument(page::NavigatedWithinDocument),
    RequestStarted(network::RequestWillBeSent),
    ResponseReceived(network::ResponseReceived),
    RequestEnded(network::LoadingEnded),
    WireHeaders(network::ExtraInfo),
    FileChooserOpened(page::FileChooserOpened),
    DialogOpening(page::JavascriptDialogOpening),
    DialogClosed,
    DragStarted(input::DragIntercepted),
    ConsoleCalled(runtime::ConsoleApiCalled),
    ExceptionThrown(runtime::ExceptionThrown),
    Crashed,
}

impl Event {
    /// `None` for an event that is of no interest, or cannot be read.
    pub fn parse(method: &str, params: &RawValue) -> Option<Self> {
        let event = match method {
            "Target.attachedToTarget" => Self::Attached(read(params)?),
            "Target.detachedFromTarget" => Self::Detached(read(params)?),
            "Browser.downloadWillBegin" => Self::DownloadWillBegin(read(params)?),
            "Browser.downloadProgress" => Self::DownloadProgress(read(params)?),
            "Network.webSocketCreated" => Self::WebSocketCreated(read(params)?),
            "Fetch.requestPaused" => Self::RequestPaused(read(params)?),
            _ => Self::InTab(TabEvent::parse(method, params)?),
        };
        Some(event)
    }
}

impl TabEvent {
    fn parse(method: &str, params: &RawValue) -> Option<Self> {
        let event = match method {
            "Page.frameRequestedNavigation" => Self::NavigationRequested(read(params)?),
            "Page.frameStartedLoading" => Self::StartedLoading(read(params)?),
            "Page.frameStoppedLoading" => Self::StoppedLoading(read(params)?),
            "Page.domContentEventFired" => Self::DocumentParsed,
            "Page.frameNavigated" => Self::Navigated(read(params)?),
            "Page.navigatedWithinDocument" => Self::NavigatedWithinDocument(read(params)?),
            "Page.fileChooserOpened" => Self::FileChooserOpened(read(params)?),
            "Page.javascriptDialogOpening" => Self::DialogOpening(read(params)?),
            "Page.javascriptDialogClosed" => Self::DialogClosed,
            "Network.requestWillBeSent" => Self::RequestStarted(read(params)?),
            "Network.responseReceived" => Self::ResponseReceived(read(params)?),
            "Network.loadingFinished" | "Network.loadingFailed" => Self::RequestEnded(read(params)?),
            "Network.requestWillBeSentExtraInfo" | "Network.responseReceivedExtraInfo" => {
                Self::WireHeaders(read(params)?)
            }
            "Runtime.consoleAPICalled" => Self::ConsoleCalled(read(params)?),
            "Runtime.exceptionThrown" => Self::ExceptionThrown(read(params)?),
            "Input.dragIntercepted" => Self::DragStarted(read(params)?),
            "Inspector.targetCrashed" => Self::Crashed,
            _ => return None,
        };
        Some(event)
    }
}

fn read<T: DeserializeOwned>(params: &RawValue) -> Option<T> {
    serde_json::from_str(params.get()).ok()
}
