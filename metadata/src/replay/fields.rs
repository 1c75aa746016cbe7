//! Typed access to decoded fields. Each getter returns `None` if the field is null or not in this
//! version.

use crate::{Struct, Uuid, Value};

impl<'a> Struct<'a> {
    pub(crate) fn int<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        self.get(name)?.as_i64()?.try_into().ok()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.get(name) == Some(&Value::Bool(true))
    }

    pub(crate) fn str(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.str(name).map(String::from)
    }

    pub(crate) fn uuid(&self, name: &str) -> Option<Uuid> {
        self.get(name)?.as_uuid()
    }

    pub(crate) fn ints(&self, name: &str) -> Option<Vec<i32>> {
        let values = self.get(name)?.as_array()?;
        let mut ints = Vec::with_capacity(values.len());
        ints.extend(values.iter().filter_map(|value| i32::try_from(value.as_i64()?).ok()));
        Some(ints)
    }

    pub(crate) fn structs(&self, name: &str) -> impl Iterator<Item = &Struct<'a>> {
        let values = self.get(name).and_then(Value::as_array).unwrap_or_default();
        values.iter().filter_map(Value::as_struct)
    }
}
