//! The model of a JSON Schema: its names, its limits and its errors. The tests of
//! `bindgen/exchange` compile and run the types that are generated from it.

mod errors;
mod names;
