//! What a misspelled name may have been meant as.

/// No name in the protocol is near this long, and comparing takes quadratic time.
const LONGEST: usize = 64;

/// The known name that differs least, if only by case, punctuation or a slip of the finger.
pub fn near_miss<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST {
        return None;
    }
    let name: String = letters(name).collect();
    let allowed = (name.len() / 4).min(2);
    let distances = known.into_iter().filter_map(|candidate| {
        let could_be_near = letters(candidate).count().abs_diff(name.len()) <= allowed;
        let distance = || strsim::osa_distance(&name, &letters(candidate).collect::<String>());
        could_be_near.then(|| (distance(), candidate))
    });
    distances.filter(|&(distance, _)| distance <= allowed).min().map(|(_, candidate)| candidate)
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
}
