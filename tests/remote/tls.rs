//! Which certificates are accepted.

use predicates::prelude::*;
use predicates::str::contains;
use tempfile::TempDir;

use crate::support::Sandbox;
use crate::support::server::{Cluster, PASSWORD, Server, certify, make_authority, wait_until};

#[test]
#[ignore = "needs Redis and openssl: run .ci/run"]
fn tls_is_verified_and_passwords_are_checked() {
    let (sandbox, server, other) = (Sandbox::new(), Server::with_tls(), Server::with_tls());
    let run = |url: &str, trusted: &Server, password: &str, input: &str| {
        let mut rkv = sandbox.rkv(&["script", url]);
        rkv.env("SSL_CERT_FILE", trusted.authority()).env("REDISCLI_AUTH", password).write_stdin(input);
        rkv.assert().stderr(contains(PASSWORD).not())
    };
    let (url, large) = (server.tls_url(), "x".repeat(3 << 20));
    let bare = format!("rediss://127.0.0.1:{}", server.ports[0]);
    run(&url, &server, "unused", &format!("set k {large}\nget k")).success().stdout(format!("OK\n{large}\n"));
    run(&url.replace("rediss", "valkeys"), &server, "", "ping").stdout("PONG\n");
    run(&bare, &server, PASSWORD, "ping").stdout("PONG\n");
    run(&bare, &server, "", "ping").code(3).stderr(contains("REDISCLI_AUTH"));
    run(&bare, &server, &format!("{PASSWORD}?"), "ping").code(3).stderr(contains("WRONGPASS"));
    run(&url, &other, "", "ping").code(3).stderr(contains("certificate"));
    run(&url.replace("127.0.0.1", "localhost"), &server, "", "ping").code(3).stderr(contains("certificate"));
    run(&format!("{url}#insecure"), &other, "", "ping").code(2).stderr(contains("always verified"));
}

/// A cluster's node whose certificate holds only this host name.
fn node_certified_as(host: &str, authority: &TempDir) -> Server {
    let folder = TempDir::new().unwrap();
    certify(folder.path(), authority.path(), &format!("DNS:{host}"));
    let settings = format!(
        "--cluster-enabled yes --tls-cluster yes --tls-auth-clients no --tls-cert-file server.pem \
         --tls-key-file server.key --tls-ca-cert-file {}/ca.pem",
        authority.path().display()
    );
    Server::listening(
        "redis",
        folder,
        &["--tls-port", "--cluster-port"],
        &settings.split(' ').collect::<Vec<_>>(),
    )
}

/// The cluster gives addresses, so no name but localhost is looked up.
#[test]
#[ignore = "needs Redis and openssl: run .ci/run"]
fn a_clusters_certificates_may_hold_only_host_names() {
    let (sandbox, authority) = (Sandbox::new(), TempDir::new().unwrap());
    make_authority(authority.path());
    let node = |host| node_certified_as(host, &authority);
    let mut cluster = Cluster::of(["localhost", "localhost", "third.localhost"].map(node));
    cluster.add(node("fourth.localhost"));
    let url = format!("rediss://localhost:{}", cluster.nodes[0].ports[0]);
    let incr = |key| {
        sandbox.rkv(&["incr", &url, key]).env("SSL_CERT_FILE", authority.path().join("ca.pem")).assert()
    };
    let announce = |node: usize, host| {
        assert_eq!(cluster.nodes[node].ask(&["config", "set", "cluster-announce-hostname", host]), "OK");
        for other in &cluster.nodes {
            wait_until("the name is known", || other.ask(&["cluster", "nodes"]).contains(host));
        }
    };

    // The second node has the URL's name, and the third one that nobody has vouched for yet.
    incr("c").success().stdout("1\n");
    incr("a").code(3).stderr(contains("certificate"));
    announce(2, "third.localhost");
    incr("a").success().stdout("1\n");

    // A node without slots is first heard of in an ASK, which gives only its address.
    announce(3, "fourth.localhost");
    cluster.start_move(&cluster.slot_of("b"), 0, 3);
    incr("b").success().stdout("1\n");
    assert_eq!(cluster.nodes[3].ask(&["dbsize"]), "1");
}
