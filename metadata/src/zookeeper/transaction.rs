//! Writes. Each is a transaction, so that a check of the controller's epoch can be part of it.

use std::sync::Arc;

use zookeeper_client as zk;

use super::{Client, Error, ErrorKind, Path};

/// One operation of a transaction. With a version, it applies only if the node still has that
/// version.
pub(super) enum Write {
    Check(i32),
    Create(Vec<u8>, zk::CreateMode),
    Set(Vec<u8>, Option<i32>),
    Delete,
}

/// The version that `/controller_epoch` must have for a write to be made, if any.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fence(pub(super) Option<i32>);

pub(super) const UNFENCED: Fence = Fence(None);

/// The size of an integer on the wire, and of the length in front of a string, bytes or a list.
const INT: usize = 4;
const REQUEST_HEADER: usize = 2 * INT;
/// The size of the header before each operation of a transaction, and after the last.
const STEP_HEADER: usize = 2 * INT + 1;

impl Client {
    /// Makes one change. A retry may fail because its own first attempt was applied.
    pub(super) async fn write(
        &self,
        fence: Fence,
        path: &Path,
        write: Write,
    ) -> Result<zk::MultiWriteResult, Error> {
        let operation = match write {
            Write::Check(_) => "check",
            Write::Create(..) => "create",
            Write::Set(..) => "set_data",
            Write::Delete => "delete",
        };
        let check = fence.0.map(|version| (Path::CONTROLLER_EPOCH, Write::Check(version)));
        self.commit(operation, path, check.into_iter().chain([(path.clone(), write)]).collect())
            .await
    }

    /// Applies all the operations or none, and returns the result of the last. Errors name `path`.
    pub(super) async fn commit(
        &self,
        operation: &'static str,
        path: &Path,
        steps: Vec<(Path, Write)>,
    ) -> Result<zk::MultiWriteResult, Error> {
        let transaction = Transaction { steps, secure_acls: self.0.options.secure_acls };
        // A server silently disconnects on a larger request, and would do so on each retry.
        let (size, limit) = (transaction.size(&self.0.chroot), self.0.options.max_request_size);
        if size > limit {
            let message = format!(
                "the write takes {size} bytes, and the limit is {limit}; if the servers have a \
                 larger jute.maxbuffer, set Options::max_request_size to it"
            );
            return Err(Error::new(ErrorKind::TooLarge, message).at(path));
        }
        let transaction = Arc::new(transaction);
        let send = move |client, _| Arc::clone(&transaction).send(client);
        self.request(operation, path, send).await?.ok_or_else(|| {
            let message = "refused, because another controller has been elected";
            Error::new(ErrorKind::Deposed, message).at(path)
        })
    }
}

struct Transaction {
    steps: Vec<(Path, Write)>,
    secure_acls: bool,
}

impl Transaction {
    /// Returns the result of the last operation, or `None` if a version check failed.
    async fn send(
        self: Arc<Self>,
        client: zk::Client,
    ) -> Result<Option<zk::MultiWriteResult>, zk::Error> {
        let mut multi = client.new_multi_writer();
        for (path, write) in &self.steps {
            match write {
                Write::Check(version) => multi.add_check_version(path.as_str(), *version),
                Write::Create(data, mode) => {
                    let acls = self.acls_for(path);
                    multi.add_create(path.as_str(), data, &mode.with_acls(zk::Acls::new(&acls)))
                }
                Write::Set(data, version) => multi.add_set_data(path.as_str(), data, *version),
                Write::Delete => multi.add_delete(path.as_str(), None),
            }?;
        }
        match multi.commit().await {
            Err(zk::MultiWriteError::OperationFailed {
                index,
                source: zk::Error::BadVersion | zk::Error::NoNode,
            }) if matches!(self.steps.get(index), Some((_, Write::Check(_)))) => Ok(None),
            results => results?.pop().map(Some).ok_or(zk::Error::MarshallingError),
        }
    }

    /// Returns the length of the request, which a server compares with its `jute.maxbuffer`.
    fn size(&self, chroot: &Path) -> usize {
        let chroot = chroot.as_str().trim_end_matches('/');
        let steps = self.steps.iter().map(|(path, write)| {
            let acl_size = |acl: &zk::Acl| 3 * INT + acl.scheme().len() + acl.id().len();
            let payload = match write {
                Write::Check(_) | Write::Delete => 0,
                Write::Create(data, _) => {
                    2 * INT + data.len() + self.acls_for(path).iter().map(acl_size).sum::<usize>()
                }
                Write::Set(data, _) => INT + data.len(),
            };
            // Each step begins with its path, and ends with a version or with flags.
            STEP_HEADER + INT + chroot.len() + path.as_str().len() + payload + INT
        });
        REQUEST_HEADER + steps.sum::<usize>() + STEP_HEADER
    }

    fn acls_for(&self, path: &Path) -> Vec<zk::Acl> {
        let anyone = |permission| zk::Acl::new(permission, zk::AuthId::anyone());
        let creator = zk::Acl::new(zk::Permission::ALL, zk::AuthId::authed());
        if !self.secure_acls || path.is_always_open() {
            vec![anyone(zk::Permission::ALL)]
        } else if path.is_secret() {
            vec![creator]
        } else {
            vec![creator, anyone(zk::Permission::READ)]
        }
    }
}
