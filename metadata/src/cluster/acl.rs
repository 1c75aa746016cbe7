//! Access control entries.

use std::fmt;

/// One access rule: which principal, from which host, may or may not perform an operation on which
/// resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Acl {
    /// The kind of resource.
    pub resource_type: ResourceType,
    /// The resource's name, a prefix, or `*` for all.
    pub resource_name: String,
    /// How the name is matched.
    pub pattern_type: PatternType,
    /// The principal, such as `User:alice`.
    pub principal: String,
    /// An address, or `*` for any.
    pub host: String,
    /// What is allowed or denied.
    pub operation: AclOperation,
    /// Whether the operation is allowed or denied.
    pub permission: AclPermission,
}

/// Declares an open set of Kafka's one-byte codes.
macro_rules! codes {
    ($(#[$doc:meta])* $set:ident { $($name:ident = $code:literal,)* }) => {
        $(#[$doc])*
        ///
        /// It displays as the name of its constant, or as `UNKNOWN(id)`.
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $set(i8);

        impl $set {
            $(
                #[doc = concat!("Kafka's `", stringify!($name), "`.")]
                pub const $name: Self = Self($code);
            )*

            /// Returns the code with this id, even if Kafka has not assigned it.
            pub const fn from_id(id: i8) -> Self {
                Self(id)
            }

            /// Returns the id used on the wire.
            pub const fn id(self) -> i8 {
                self.0
            }

            /// Returns Kafka's name for the code, or `None` if it has no constant here.
            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some(stringify!($name)),)*
                    _ => None,
                }
            }

            /// Returns the constant with this name, ignoring case and underscores.
            pub fn from_name(name: &str) -> Option<Self> {
                $(if letters(name).eq(letters(stringify!($name))) {
                    return Some(Self::$name);
                })*
                None
            }
        }

        impl fmt::Display for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "UNKNOWN({})", self.0),
                }
            }
        }

        impl fmt::Debug for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_uppercase())
}

codes! {
    /// The kind of resource that an [`Acl`] applies to.
    ResourceType {
        TOPIC = 2,
        GROUP = 3,
        CLUSTER = 4,
        TRANSACTIONAL_ID = 5,
        DELEGATION_TOKEN = 6,
        USER = 7,
    }
}

codes! {
    /// How an [`Acl`] matches the names of resources.
    PatternType {
        LITERAL = 3,
        PREFIXED = 4,
    }
}

codes! {
    /// What an [`Acl`] allows or denies.
    ///
    /// ```
    /// use kafka_records_metadata::cluster::AclOperation;
    ///
    /// let operation = AclOperation::from_name("DescribeConfigs").unwrap();
    /// assert_eq!((operation.id(), operation.name()), (10, Some("DESCRIBE_CONFIGS")));
    /// assert_eq!(AclOperation::from_id(99).to_string(), "UNKNOWN(99)");
    /// ```
    AclOperation {
        ALL = 2,
        READ = 3,
        WRITE = 4,
        CREATE = 5,
        DELETE = 6,
        ALTER = 7,
        DESCRIBE = 8,
        CLUSTER_ACTION = 9,
        DESCRIBE_CONFIGS = 10,
        ALTER_CONFIGS = 11,
        IDEMPOTENT_WRITE = 12,
        CREATE_TOKENS = 13,
        DESCRIBE_TOKENS = 14,
        TWO_PHASE_COMMIT = 15,
    }
}

codes! {
    /// Whether an [`Acl`] allows or denies.
    AclPermission {
        DENY = 2,
        ALLOW = 3,
    }
}
