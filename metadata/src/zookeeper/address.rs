//! Kafka's `zookeeper.connect`, split as ZooKeeper's Java client splits it.

use std::fmt;

use super::{Error, ErrorKind, Path};

const DEFAULT_PORT: u16 = 2181;

/// The servers of an ensemble, and the cluster's chroot.
#[derive(Clone, Debug)]
pub(super) struct Address {
    text: String,
    /// Each host and port. An IPv6 address has no brackets.
    pub(super) servers: Vec<(String, u16)>,
    pub(super) chroot: Path,
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let (servers, chroot) = text.split_once('/').unwrap_or((text, ""));
        let mut address = Self {
            text: text.to_owned(),
            servers: Vec::new(),
            chroot: Path::new(format!("/{chroot}")),
        };
        for server in servers.split(',').map(str::trim).filter(|server| !server.is_empty()) {
            let no_server = || address.invalid(format_args!("{server:?} is not a host and port"));
            address.servers.push(parse_server(server).ok_or_else(no_server)?);
        }
        if address.servers.is_empty() {
            return Err(address.invalid("it lists no server"));
        }
        Ok(address)
    }

    /// Formats the address for `zookeeper-client`. That crate would split a chroot at a comma, so
    /// the chroot is included only for validation: each request sets the real one.
    pub(super) fn for_client(&self) -> String {
        let servers = self.servers.iter().map(|(host, port)| format!("[{host}]:{port}"));
        Vec::from_iter(servers).join(",") + &self.chroot.as_str().replace(',', "_")
    }

    pub(super) fn invalid(&self, reason: impl fmt::Display) -> Error {
        let message = format!("{:?} is not HOST[:PORT],...[/CHROOT]: {reason}", self.text);
        Error::new(ErrorKind::InvalidInput, message)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn parse_server(server: &str) -> Option<(String, u16)> {
    let (host, port) = match server.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']')? {
            ("", _) => return None,
            (host, "") => (host, ""),
            (host, rest) => (host, rest.strip_prefix(':')?),
        },
        None => server.rsplit_once(':').unwrap_or((server, "")),
    };
    let port = if port.is_empty() { DEFAULT_PORT } else { port.parse().ok()? };
    // Java resolves an empty name to the loopback address.
    Some((if host.is_empty() { "localhost" } else { host }.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_2181_unless_given() {
        let address = Address::parse("a,b:,[::1],[::2]:7,::3:8").unwrap();
        assert_eq!(address.for_client(), "[a]:2181,[b]:2181,[::1]:2181,[::2]:7,[::3]:8/");
    }

    #[test]
    fn a_malformed_address_is_refused() {
        for text in ["", " , ", "/kafka", "a:port", "a:65536", "a: 1", "[::1", "[]:1", "[::1]2"] {
            assert_eq!(Address::parse(text).unwrap_err().kind(), ErrorKind::InvalidInput, "{text}");
        }
    }
}
