//! One model on a hub, reached through `hf-hub`.
//!
//! Files are fetched into a folder, and not into `hf-hub`'s own cache. That would keep an error page or a short body as
//! the file, and would ask the hub without our timeouts.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, iter};

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{NoProxy, Proxy};

use crate::Result;

/// How often a file is asked for when it arrives cut. `hf-hub` repeats only requests that fail before their body.
const ATTEMPTS: usize = 3;
const PROXIES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

pub(super) struct Remote(HFRepositorySync<RepoTypeModel>);

impl Remote {
    pub fn new(endpoint: &str, name: &str) -> Result<Self> {
        let stall =
            env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok()).unwrap_or(60);
        let http = reqwest::Client::builder()
            .user_agent(concat!("shapewise/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(stall));
        // A proxy cannot reach a hub on this machine.
        let local = ["http://127.0.0.1:", "http://localhost:"].iter().any(|host| endpoint.starts_with(host));
        let http = match PROXIES.iter().find_map(|name| Proxy::all(env::var(name).ok()?).ok()) {
            _ if local => http.no_proxy(),
            Some(proxy) => http.proxy(proxy.no_proxy(NoProxy::from_env())),
            None => http,
        };
        let http = http.build().map_err(|error| with_causes(&error))?;
        let client = HFClient::builder().endpoint(endpoint).client(http).build_sync();
        let (owner, model) = hf_hub::split_id(name);
        Ok(Self(client.map_err(|error| with_causes(&error))?.model(owner, model)))
    }

    /// The commit of the main branch. `file` must be a small one: the store of large files names no commit.
    pub fn latest_commit(&self, file: &str) -> Result<String> {
        let metadata = self.0.get_file_metadata().filepath(file).send();
        Ok(metadata.map_err(|error| explain("the model", &error))?.commit_hash)
    }

    /// Fetches all of `file` into `folder`.
    pub fn download(&self, commit: &str, file: &str, folder: &Path) -> Result<PathBuf> {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} ({eta})")?;
        let mut cause = String::new();
        for _ in 0..ATTEMPTS {
            let bar = ProgressBar::new(0).with_style(style.clone()).with_message(file.to_owned());
            if bar.is_hidden() {
                eprintln!("Fetching {}/{file}", self.0.repo_path());
            }
            let request = self.0.download_file().filename(file).revision(commit).local_dir(folder);
            let outcome = request.progress(Progress(bar.clone())).send();
            bar.finish_and_clear();
            cause = match outcome {
                // A body with no length of its own looks whole wherever it ends, so the hub's size decides.
                Ok(path) => match (fs::metadata(&path)?.len(), bar.length()) {
                    (received, Some(size @ 1..)) if received != size => {
                        format!("the server sent {received} of its {size} bytes")
                    }
                    _ => return Ok(path),
                },
                Err(HFError::Request { source, .. }) if source.is_body() || source.is_decode() => {
                    with_causes(&source)
                }
                Err(error) => return Err(explain(file, &error).into()),
            };
        }
        Err(format!("{file} was not completed in {ATTEMPTS} attempts: {cause}").into())
    }
}

struct Progress(ProgressBar);

impl ProgressHandler for Progress {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                self.0.set_position(files.iter().map(|file| file.bytes_completed).sum())
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => self.0.set_position(*bytes_completed),
            DownloadEvent::Complete => {}
        }
    }
}

fn explain(what: &str, error: &HFError) -> String {
    match error {
        HFError::EntryNotFound { .. } => format!("{what} does not exist (HTTP 404)"),
        HFError::AuthRequired { context } | HFError::Forbidden { context } => format!(
            "{what} does not exist, or needs an HF_TOKEN that may read it (HTTP {}{})",
            context.status.as_u16(),
            context.server_message.as_ref().map_or(String::new(), |message| format!(": {message}")),
        ),
        HFError::Request { source, .. } => format!("{what}: {}", with_causes(source)),
        other => format!("{what}: {}", with_causes(other)),
    }
}

/// The outermost error says only that a request failed. A refused certificate or a timeout is further in.
fn with_causes(error: &dyn Error) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
