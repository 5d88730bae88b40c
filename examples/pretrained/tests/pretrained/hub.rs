//! Downloads, from a server that each test starts on the loopback interface.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use shapewise_pretrained::Result;
use shapewise_pretrained::hub::Hub;

use crate::mock_hub::*;
use crate::support::*;

const MODEL: &str = "owner/model";

fn start(test: &str) -> (MockHub, Hub) {
    let server = MockHub::start();
    let hub = Hub { endpoint: format!("http://{}/", server.address), cache: scratch(test), offline: false };
    (server, hub)
}

fn snapshot(cache: &Path) -> PathBuf {
    cache.join("models--owner--model/snapshots").join(COMMIT)
}

#[track_caller]
fn assert_cached(cache: &Path, file: &str) {
    assert_eq!(fs::read_to_string(snapshot(cache).join(file)).unwrap(), CONTENT);
}

#[test]
fn a_download_is_cached_as_python_caches_it_and_then_needs_no_request() {
    let (server, mut hub) = start("download");
    let files = ["whole", "large"];
    assert_eq!(hub.folder(MODEL.as_ref(), &files).unwrap(), snapshot(&hub.cache));
    files.iter().for_each(|file| assert_cached(&hub.cache, file));
    assert_eq!(fs::read_to_string(hub.cache.join("models--owner--model/refs/main")).unwrap(), COMMIT);

    let requests = server.count("");
    assert_eq!(hub.folder(MODEL.as_ref(), &files).unwrap(), snapshot(&hub.cache));
    hub.offline = true;
    assert_eq!(hub.folder(MODEL.as_ref(), &files).unwrap(), snapshot(&hub.cache));
    assert_refused(hub.folder(MODEL.as_ref(), &["other"]), &["HF_HUB_OFFLINE", "--model DIR"]);
    assert_eq!(server.count(""), requests);
}

#[test]
fn the_first_of_several_files_is_taken_and_then_needs_no_request() {
    let (server, hub) = start("one-of");
    let (model, choices) = (Path::new(MODEL), ["absent", "large"]);
    let folder = hub.folder(model, &["whole"]).unwrap();
    assert_eq!(hub.one_of(model, &folder, &choices).unwrap(), folder.join("large"));
    let requests = server.count("");
    assert_eq!(hub.one_of(model, &folder, &choices).unwrap(), folder.join("large"));
    assert_refused(hub.one_of(&folder, &folder, &["absent", "lost"]), &["has none of absent, lost"]);
    assert_eq!(server.count(""), requests);
    assert_refused(hub.one_of(model, &folder, &["absent"]), &["absent does not exist"]);
}

#[test]
fn a_partly_cached_model_is_completed_from_its_own_commit() {
    let (server, hub) = start("partly-cached");
    let (root, older) = (hub.cache.join("models--owner--model"), "f".repeat(40));
    let folder = root.join("snapshots").join(&older);
    for (path, text) in [(root.join("refs/main"), &*older), (folder.join("kept"), "old")] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    assert_eq!(hub.folder(MODEL.as_ref(), &["kept", "whole"]).unwrap(), folder);
    assert_eq!(fs::read_to_string(folder.join("kept")).unwrap(), "old");
    assert_eq!((server.count("GET"), server.count(&format!("GET /{MODEL}/resolve/{older}/whole"))), (1, 1));
}

#[test]
fn nothing_but_a_whole_file_is_kept() {
    let (_server, hub) = start("cut");
    for (file, words) in [
        ("cut", ["cut was not completed", "end of file"]),
        ("cut-unsized", ["cut-unsized was not completed", "4 of its 7 bytes"]),
        ("cut-resized", ["cut-resized was not completed", "4 of its 7 bytes"]),
        ("error-page", ["error-page", "400"]),
        ("absent", ["absent does not exist", "404"]),
    ] {
        assert_refused(hub.folder(MODEL.as_ref(), &["whole", file]), &words);
        assert_eq!(fs::read_dir(snapshot(&hub.cache)).unwrap().count(), 1, "{file}");
    }
    assert_refused(hub.folder(MODEL.as_ref(), &["astray"]), &["named no commit"]);
}

#[test]
fn a_failure_that_passes_is_retried() {
    let (_server, hub) = start("retried");
    let files = ["busy-once", "cut-once"];
    hub.folder(MODEL.as_ref(), &files).unwrap();
    files.iter().for_each(|file| assert_cached(&hub.cache, file));
}

#[test]
fn without_an_answer_the_error_says_how_to_use_a_folder() {
    let (_server, hub) = start("silent");
    assert_refused(hub.folder(MODEL.as_ref(), &["silent", "b"]), &[MODEL, "--model DIR", "holds silent, b"]);
    assert_refused(hub.folder(Path::new("../absent"), &["a"]), &["neither a folder nor"]);
    assert_eq!(hub.folder(&hub.cache, &["a"]).unwrap(), hub.cache);
}

/// Fetches `file` in a process that runs in `home`, and has only these variables.
fn fetch_with(home: &Path, endpoint: &str, variables: &[(&str, &str)], file: &str) -> Result<()> {
    let mut child = Command::new(env::current_exe()?);
    child.args(["--exact", "hub::fetch_as_the_environment_says", "--ignored"]).current_dir(home).env_clear();
    child.env("HOME", home).env("HF_ENDPOINT", endpoint).env("FILE", file).envs(variables.iter().copied());
    let output = child.output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stdout)?.into()) }
}

#[test]
#[ignore = "other tests run it, each with its own variables"]
fn fetch_as_the_environment_says() {
    let file = env::var("FILE").unwrap();
    assert!(Hub::from_env().folder(MODEL.as_ref(), &[&file]).unwrap().join(file).exists());
}

#[test]
fn the_variables_choose_the_cache() {
    let (_server, Hub { endpoint, cache: home, .. }) = start("cache-variables");
    let (own, hf, xdg) = (("HF_HUB_CACHE", "own"), ("HF_HOME", "hf"), ("XDG_CACHE_HOME", "xdg"));
    for (variables, cache) in [
        (&[own, hf, xdg][..], "own"),
        (&[hf, xdg], "hf/hub"),
        (&[xdg], "xdg/huggingface/hub"),
        (&[("HF_HUB_CACHE", ""), ("HF_HOME", "")], ".cache/huggingface/hub"),
    ] {
        fetch_with(&home, &endpoint, variables, "whole").unwrap();
        assert_cached(&home.join(cache), "whole");
    }
}

#[test]
fn the_variables_give_a_token_forbid_requests_and_limit_a_stall() {
    let (server, Hub { endpoint, cache: home, .. }) = start("variables");
    let fetch = |variables: &[_], file| fetch_with(&home, &endpoint, variables, file);
    assert_refused(fetch(&[("HF_HUB_OFFLINE", "1")], "whole"), &["HF_HUB_OFFLINE"]);
    assert_eq!(server.count(""), 0);
    assert_refused(fetch(&[], "private"), &["HF_TOKEN", "401"]);
    fetch(&[("HF_TOKEN", TOKEN)], "private").unwrap();
    assert_refused(fetch(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")], "stalled"), &["stalled", "timed out"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "other systems do not read SSL_CERT_FILE")]
fn the_systems_certificates_and_proxies_are_used() {
    let (server, proxy, home) = (MockHub::start(), MockHub::start(), scratch("proxies"));
    fs::write(home.join("server.pem"), &server.certificate).unwrap();
    fs::write(home.join("proxy.pem"), &proxy.certificate).unwrap();
    let (endpoint, through) = (format!("https://{}", server.address), format!("http://{}", proxy.address));
    let fetch = |variables: &[_], file| fetch_with(&home, &endpoint, variables, file);
    let (trust_server, trust_proxy) = (("SSL_CERT_FILE", "server.pem"), ("SSL_CERT_FILE", "proxy.pem"));

    assert_refused(fetch(&[trust_proxy], "untrusted"), &["certificate"]);
    for name in ["HTTPS_PROXY", "all_proxy", "http_proxy"] {
        fetch(&[trust_proxy, (name, &through)], name).unwrap();
    }
    assert_eq!((server.count(""), proxy.count("GET")), (0, 3));

    let (proxied, exempt) = (("HTTPS_PROXY", &*through), ("NO_PROXY", "127.0.0.1"));
    fetch(&[trust_server, proxied, exempt], "exempt").unwrap();
    fetch_with(&home, &format!("http://{}", server.address), &[("ALL_PROXY", &through)], "local").unwrap();
    assert_eq!((server.count("GET"), proxy.count("GET")), (2, 3));
}
