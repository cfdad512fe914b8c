//! Where pinned files come from, and what happens when they do not.

use crate::scratch::{LEGACY, MESSAGES, PINS, Run, Scratch, pin, proto, run, sha256};
use crate::server::Server;

fn with_mirror(scratch: &Scratch, arguments: &[&str]) -> Run {
    run(scratch.command(arguments).env("A2A_FORGE_MIRROR", scratch.path("mirror")))
}

#[test]
fn a_wrong_hash_shows_both_and_leaves_the_output_alone() {
    let scratch = Scratch::generated();
    scratch.remove(".cache");
    // There would be something to write, if the hash were right.
    scratch.remove("generated/translation.md");
    let before = scratch.files("generated");
    for (file, text) in [("upstream/a2a-legacy.txt", LEGACY), ("upstream/a2a.txt", &proto())] {
        scratch.append(file, "\n");
        (scratch.xtask(&["codegen"]).exits(2))
            .says(&format!("pinned sha256: {}", sha256(text)))
            .says(&format!("actual sha256: {}", sha256(&scratch.read(file))));
        assert!(scratch.files("generated") == before);
        scratch.write(file, text);
        let _ = std::fs::remove_dir_all(scratch.path(".cache"));
    }
}

/// Every source has a wrong file, so the error tells which one was asked first.
#[test]
fn the_order_is_cache_mirror_path_crate_url() {
    let (scratch, server) = (Scratch::new(), Server::start("/a2a.proto", "from the URL"));
    // The generator depends on heck, so cargo has it already.
    let package = "crate = { name = \"heck\", version = \"0.5.0\", path = \"Cargo.toml\" }\n";
    let sources = format!("path = \"near.proto\"\n{package}url = \"{}/a2a.proto\"", server.url);
    scratch.pin_from(&proto(), &sources);
    scratch.write(&format!(".cache/pins/{}", sha256(&proto())), &proto());
    scratch.write("mirror/a2a.txt", "from the mirror");
    scratch.write("near.proto", "from the path");
    let fetch = || with_mirror(&scratch, &["fetch"]);

    fetch().exits(0);
    scratch.remove(".cache");
    fetch().exits(2).says(&sha256("from the mirror"));
    scratch.remove("mirror/a2a.txt");
    fetch().exits(2).says(&sha256("from the path"));
    scratch.remove("near.proto");
    fetch().exits(2).says("heck-0.5.0").says("does not match the pin `a2a`");
    assert!(server.requests().is_empty());
    scratch.edit(PINS, package, "");
    fetch().exits(2).says(&sha256("from the URL"));
    assert!(!scratch.path(&format!(".cache/pins/{}", sha256(&proto()))).exists());
}

#[test]
fn a_mirror_may_hold_the_file_under_any_name() {
    let scratch = Scratch::new();
    scratch.remove("upstream/a2a.txt");
    with_mirror(&scratch, &["codegen"]).exits(2).says("cannot list the mirror");
    scratch.write("mirror/other.txt", "something else");
    with_mirror(&scratch, &["codegen"]).exits(2).says("cannot get the pinned file a2a.txt");
    scratch.write("mirror/renamed.proto", &proto());
    with_mirror(&scratch, &["codegen"]).exits(0);
}

#[test]
fn a_damaged_cache_entry_is_replaced() {
    let scratch = Scratch::generated();
    let entry = format!(".cache/pins/{}", sha256(&proto()));
    scratch.write(&entry, "half a fi");
    scratch.xtask(&["codegen", "--check"]).exits(0).never_says("kept");
    assert_eq!(scratch.read(&entry), proto());
}

#[test]
fn output_is_kept_only_while_it_and_its_inputs_are_unchanged() {
    let scratch = Scratch::generated();
    scratch.remove(".cache");
    scratch.remove("upstream");
    let before = scratch.files(".");
    for arguments in [&["codegen"][..], &["codegen", "--check"]] {
        (scratch.xtask(arguments).exits(0))
            .says("a2a.txt is not at hand; kept its output")
            .says("a2a-legacy.txt is not at hand");
    }
    assert!(scratch.files(".") == before);

    let refused = |reason| {
        scratch.xtask(&["codegen", "--check"]).exits(2).says(reason).says("A2A_FORGE_MIRROR")
    };
    for (path, reason) in [
        ("./generated/legacy/types.rs", "generated/legacy/types.rs differs"),
        ("./generated/v1/types.rs", "generated/v1/types.rs differs"),
        (&format!("./{MESSAGES}"), "schema/ has changed"),
    ] {
        scratch.append(path, "# mine\n");
        refused(reason);
        scratch.write(path, &before[path]);
    }
    scratch.write("generated/extra.rs", "");
    scratch.xtask(&["codegen", "--check"]).exits(1).says("generated/extra.rs is orphaned");
    scratch.remove("generated/translation.md");
    refused("generated/translation.md is missing");
}

/// A fresh machine gets the proto from the registry, but not the 0.3 schema.
#[test]
fn the_mapping_can_change_while_the_legacy_output_is_kept() {
    let scratch = Scratch::generated();
    scratch.remove(".cache");
    scratch.remove("upstream/a2a-legacy.txt");
    scratch.edit(MESSAGES, "\"derived\"", "\"derived\", meaning = \"Counted.\"");
    scratch.xtask(&["codegen"]).exits(0).says("a2a-legacy.txt is not at hand");
    assert!(scratch.read("generated/v1/types.rs").contains("/// Counted."));
    assert!(scratch.read("generated/legacy/types.rs").contains("pub struct Old"));
}

#[test]
fn a_url_is_downloaded_once_and_only_when_the_output_cannot_be_kept() {
    let (scratch, server) = (Scratch::new(), Server::start("/a2a.proto", &proto()));
    scratch.pin_from(&proto(), &format!("url = \"{}/a2a.proto\"", server.url));
    scratch.xtask(&["codegen", "--no-download"]).exits(2).says("cannot get the pinned file");
    assert!(server.requests().is_empty());

    scratch.xtask(&["codegen"]).exits(0);
    scratch.xtask(&["codegen"]).exits(0).never_says("kept");
    assert_eq!(server.requests(), ["/a2a.proto"]);

    scratch.remove(".cache");
    scratch.xtask(&["codegen"]).exits(0).says("kept");
    assert!(server.requests().is_empty());
}

#[test]
fn fetch_fills_the_cache_and_goes_on_after_a_failure() {
    let (scratch, server) = (Scratch::new(), Server::start("/last", "the last"));
    scratch.append(PINS, &pin("gone", "?", &format!("url = \"{}/gone\"", server.url)));
    scratch.append(PINS, &pin("last", "the last", &format!("url = \"{}/last\"", server.url)));
    let cached = scratch.path(".cache/pins").join(sha256("the last"));
    (scratch.xtask(&["fetch"]).exits(2))
        .says("cannot get the pinned file gone.txt")
        .says("404")
        .says(&format!("last.txt is in the cache: {}", cached.display()));
    assert_eq!(scratch.files(".cache").len(), 3);

    scratch.remove("upstream");
    scratch.xtask(&["codegen"]).exits(0).never_says("kept");
}
