fn main() -> Result<(), a2a_forge_bindgen::Error> {
    a2a_forge_bindgen::Builder::new().crate_path("::forge").card("card.json").write("almanac.rs")
}
