//! One contender's measured time on one workload.

/// The contender names that tables treat specially.
pub(crate) const OURS: &str = "kafka-records";
pub(crate) const JAVA: &str = "kafka-java";
pub(crate) const GO: &str = "franz-go";

pub(crate) struct Figure {
    pub(crate) workload: &'static str,
    pub(crate) contender: String,
    /// Names a variant of kafka-records, such as the build without LTO.
    pub(crate) variant: Option<&'static str>,
    /// Nanoseconds per record, or per call of a checksum.
    pub(crate) ns: f64,
    /// Uncompressed size divided by compressed size.
    pub(crate) ratio: Option<f64>,
}

impl Figure {
    pub(crate) fn is_ours(&self) -> bool {
        self.contender == OURS && self.variant.is_none()
    }

    pub(crate) fn is_peer(&self) -> bool {
        self.contender != OURS && !self.contender.starts_with("floor")
    }

    pub(crate) fn is_rust_peer(&self) -> bool {
        self.is_peer() && ![JAVA, GO].contains(&self.contender.as_str())
    }

    pub(crate) fn label(&self) -> String {
        match self.variant {
            Some(variant) => format!("{}, {variant}", self.contender),
            None => self.contender.clone(),
        }
    }
}
