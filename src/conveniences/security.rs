use crate::v1::{HTTPAuthSecurityScheme, SecurityScheme};

impl SecurityScheme {
    /// A token in the header `Authorization: Bearer`.
    pub fn bearer() -> Self {
        HTTPAuthSecurityScheme { scheme: "Bearer".into(), ..Default::default() }.into()
    }
}
