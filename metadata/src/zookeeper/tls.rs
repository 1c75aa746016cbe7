//! TLS certificates, and the diagnosis of a failed handshake.

use std::sync::Arc;
use std::{fmt, io};

use async_net::TcpStream;
use futures::future::select_ok;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use futures_rustls::TlsConnector;
use futures_rustls::pki_types::pem::PemObject;
use futures_rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use futures_rustls::rustls::crypto::aws_lc_rs;
use futures_rustls::rustls::{self, ClientConfig, RootCertStore};
use zookeeper_client as zk;

use super::address::Address;
use super::{Error, ErrorKind};

/// The certificates with which a client connects to the servers' `secureClientPort`.
///
/// This needs the `zookeeper-tls` feature. A server's certificate must name the host in the address.
///
/// ```no_run
/// use std::fs::read_to_string;
///
/// use kafka_records_metadata::zookeeper::{Client, Options, Tls};
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let tls = Tls::new(&read_to_string("ca.pem")?)?
///     .identity(&read_to_string("client.pem")?, &read_to_string("client.key")?)?;
/// let client = Client::connect("zk1:2182/kafka", Options::new().tls(tls)).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Tls {
    authorities: String,
    /// The client's certificate chain and its key.
    identity: Option<(String, String)>,
}

impl Tls {
    /// Trusts the certificate authorities in this PEM text, and no others.
    pub fn new(authorities: &str) -> Result<Self, Error> {
        Self { authorities: without_bom(authorities), identity: None }.checked()
    }

    /// Adds the client's certificate chain and its unencrypted key, which most servers require.
    ///
    /// Both are PEM text. If one file contains both, pass its text twice.
    pub fn identity(self, certificates: &str, key: &str) -> Result<Self, Error> {
        Self { identity: Some((without_bom(certificates), without_bom(key))), ..self }.checked()
    }

    fn checked(self) -> Result<Self, Error> {
        self.config().map(|_| self)
    }

    fn config(&self) -> Result<ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        for certificate in parse_certificates(&self.authorities)? {
            roots.add(certificate).map_err(invalid)?;
        }
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(invalid)?
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let no_key = |_| invalid("there is no unencrypted private key in PEM form");
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(no_key)?;
        builder.with_client_auth_cert(parse_certificates(chain)?, key).map_err(
            |error| match error {
                rustls::Error::InconsistentKeys(_) => invalid("the key is not the certificate's"),
                error => invalid(error),
            },
        )
    }

    pub(super) fn for_client(&self, address: &Address) -> Result<zk::TlsOptions, zk::Error> {
        // `zookeeper-client` would panic on such a name.
        if address.servers.iter().any(|(host, _)| ServerName::try_from(host.as_str()).is_err()) {
            return Err(zk::Error::BadArguments(&"TLS needs a valid DNS name or IP address"));
        }
        // If a program has two providers compiled in and has chosen neither, rustls would panic.
        let _ = aws_lc_rs::default_provider().install_default();
        let options = zk::TlsOptions::new().with_pem_ca(&self.authorities)?;
        match &self.identity {
            Some((chain, key)) => options.with_pem_identity(chain, key),
            None => Ok(options),
        }
    }

    /// Returns why TLS fails with one of the servers, if it does. `zookeeper-client` only logs the
    /// reason, so this makes its own handshake.
    pub(super) async fn find_failure(&self, address: &Address) -> Option<Error> {
        let connector = &TlsConnector::from(Arc::new(self.config().ok()?));
        let failures = address.servers.iter().map(|(host, port)| {
            let failure = async move {
                let socket = TcpStream::connect((host.as_str(), *port)).await.map_err(drop)?;
                let error = probe(connector, host, socket).await.err().ok_or(())?;
                Ok::<_, ()>(self.explain(&format!("{host}:{port}"), &error))
            };
            failure.boxed()
        });
        select_ok(Vec::from_iter(failures)).await.ok().map(|(failure, _)| failure)
    }

    fn explain(&self, server: &str, error: &io::Error) -> Error {
        use ErrorKind::{AuthenticationFailed, Unreachable};
        let (kind, advice) = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) => {
                (AuthenticationFailed, "the server's certificate is not trusted")
            }
            Some(rustls::Error::AlertReceived(_)) if self.identity.is_none() => {
                (AuthenticationFailed, "the server may require a client certificate")
            }
            Some(rustls::Error::AlertReceived(_)) => {
                (AuthenticationFailed, "the server may not trust the client's certificate")
            }
            _ => (Unreachable, "the port may not be the server's secureClientPort"),
        };
        Error::new(kind, format!("TLS with {server} failed ({error}): {advice}"))
    }
}

/// Makes a handshake and sends `ruok`, because in TLS 1.3 a server rejects a client only after the
/// handshake.
async fn probe(connector: &TlsConnector, host: &str, socket: TcpStream) -> io::Result<()> {
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let mut stream = connector.connect(name, socket).await?;
    // If the server has already closed the connection, its alert can still be read.
    if stream.write_all(b"ruok").await.is_ok() {
        let _ = stream.flush().await;
    }
    match stream.read(&mut [0]).await {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(error),
        _ => Ok(()),
    }
}

fn parse_certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    let none = || invalid("there is no valid certificate in PEM form");
    found.ok().filter(|found| !found.is_empty()).ok_or_else(none)
}

fn without_bom(text: &str) -> String {
    text.trim_start_matches('\u{feff}').to_owned()
}

fn invalid(reason: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, reason)
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
