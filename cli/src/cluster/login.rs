//! The flags with which `cluster --zookeeper` logs in and encrypts its connection.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use kafka_records_metadata::zookeeper::Options;

use crate::failure::{Failure, Status};

/// Far larger than any password or certificate bundle.
const MAX_FILE_SIZE: u64 = 4 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "ZooKeeper security")]
#[group(multiple = true, requires = "zookeeper", conflicts_with = "path")]
pub(super) struct LoginArgs {
    /// Log in as this user, with SASL DIGEST-MD5
    #[arg(long, value_name = "NAME", requires = "zookeeper_password_file")]
    zookeeper_user: Option<String>,

    /// A file with the user's password on one line
    #[arg(long, value_name = "FILE", requires = "zookeeper_user")]
    zookeeper_password_file: Option<PathBuf>,

    /// Use TLS, and trust the certificate authorities in this PEM file; needs a build with the
    /// zookeeper-tls feature
    #[arg(long, value_name = "FILE")]
    zookeeper_ca: Option<PathBuf>,

    /// The client's certificate chain, as a PEM file
    #[arg(long, value_name = "FILE", requires = "zookeeper_ca")]
    zookeeper_cert: Option<PathBuf>,

    /// The client's unencrypted key, as a PEM file, if it is not in the --zookeeper-cert file
    #[arg(long, value_name = "FILE", requires = "zookeeper_cert")]
    zookeeper_key: Option<PathBuf>,
}

impl LoginArgs {
    pub(super) fn has_user(&self) -> bool {
        self.zookeeper_user.is_some()
    }

    pub(super) fn has_tls(&self) -> bool {
        self.zookeeper_ca.is_some()
    }

    pub(super) fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::new();
        if let Some(authorities) = &self.zookeeper_ca {
            let (certificate, key) =
                (self.zookeeper_cert.as_deref(), self.zookeeper_key.as_deref());
            options =
                tls_options(authorities, certificate.map(|file| (file, key.unwrap_or(file))))?;
        }
        if let (Some(user), Some(file)) = (&self.zookeeper_user, &self.zookeeper_password_file) {
            options = options.sasl_digest(user, read_password(file)?);
        }
        Ok(options)
    }
}

#[cfg(feature = "zookeeper-tls")]
fn tls_options(authorities: &Path, identity: Option<(&Path, &Path)>) -> Result<Options, Failure> {
    use kafka_records_metadata::zookeeper::Tls;

    let read_pem = |path| read_text(path, "convert a JKS or PKCS12 store to PEM");
    let mut tls = Tls::new(&read_pem(authorities)?).map_err(|error| bad(authorities, error))?;
    if let Some((certificate, key)) = identity {
        let chain = read_pem(certificate)?;
        // The file may be a pipe, which can be read only once.
        let key_text = if key == certificate { chain.clone() } else { read_pem(key)? };
        tls = tls.identity(&chain, &key_text).map_err(|error| {
            bad(certificate, format_args!("with the key in {}: {error}", key.display()))
        })?;
    }
    Ok(Options::new().tls(tls))
}

#[cfg(not(feature = "zookeeper-tls"))]
fn tls_options(_: &Path, _: Option<(&Path, &Path)>) -> Result<Options, Failure> {
    let message = "--zookeeper-ca needs TLS, which this build lacks; install it again with \
                   --features zookeeper-tls";
    Err(Failure::new(Status::UsageOrIo, message))
}

fn read_password(path: &Path) -> Result<String, Failure> {
    let text = read_text(path, "save it as UTF-8")?;
    let password = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    if password.is_empty() || password.contains('\n') {
        return Err(bad(path, "it must contain the password on one line, and nothing else"));
    }
    Ok(password.to_owned())
}

fn read_text(path: &Path, advice: &str) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::io(path, &error))?;
    if bytes.len() as u64 > MAX_FILE_SIZE {
        return Err(bad(path, format_args!("it is larger than {MAX_FILE_SIZE} bytes")));
    }
    String::from_utf8(bytes).map_err(|_| bad(path, format_args!("it is not UTF-8 text; {advice}")))
}

fn bad(path: &Path, reason: impl std::fmt::Display) -> Failure {
    Failure::new(Status::UsageOrIo, format_args!("{}: {reason}", path.display()))
}
