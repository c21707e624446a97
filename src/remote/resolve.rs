//! Finds a host's addresses.
//!
//! A statically linked glibc has only the `files` and `dns` sources built in. It loads any other
//! that nsswitch.conf lists from a shared library, which crashes it. The lookup is then left to
//! `getent`, which comes with glibc and asks the same sources.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::process::{Command, Stdio};

pub(super) fn addresses(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if cfg!(static_glibc)
        && host.parse::<IpAddr>().is_err()
        && std::fs::read("/etc/nsswitch.conf")
            .is_ok_and(|text| lists_loaded_source(&String::from_utf8_lossy(&text)))
    {
        return from_getent(host, port);
    }
    Ok((host, port).to_socket_addrs()?.collect())
}

fn lists_loaded_source(nsswitch: &str) -> bool {
    let lists =
        nsswitch.lines().filter_map(|line| line.split('#').next()?.trim_start().strip_prefix("hosts"));
    // Square brackets hold what to do with a source's answer.
    let outside_brackets = lists.flat_map(|list| list.split(['[', ']']).step_by(2));
    outside_brackets
        .flat_map(|part| part.split([':', ' ', '\t']))
        .any(|name| !matches!(name, "" | "files" | "dns"))
}

fn from_getent(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    // Not by PATH, which a cron job may have cut short.
    let output = Command::new("/usr/bin/getent").args(["--", "ahosts", host]).stdin(Stdio::null()).output();
    let output = output.map_err(|why| {
        io::Error::other(format!("/usr/bin/getent, which looks up host names here, cannot be run: {why}"))
    })?;
    // An address has a line for each kind of socket.
    let listed = String::from_utf8_lossy(&output.stdout);
    let address = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [address, "STREAM", ..] => Some(SocketAddr::new(address.parse().ok()?, port)),
        _ => None,
    };
    Ok(listed.lines().filter_map(address).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_other_sources_of_hosts_count() {
        for safe in ["", "passwd: sss\nhosts:\tfiles [NOTFOUND=return] dns # mdns", "#hosts: resolve"] {
            assert!(!lists_loaded_source(safe), "{safe}");
        }
        for loaded in ["hosts: files myhostname", " hosts :resolve [!UNAVAIL=return] dns"] {
            assert!(lists_loaded_source(loaded), "{loaded}");
        }
    }
}
