//! Times several ways to do one job against each other.

use std::time::Duration;

use cpu_time::ThreadTime;

const ROUNDS: usize = 25;
const TURN: Duration = Duration::from_millis(2);

/// One way to do the job, once.
pub type Runner<'a> = Box<dyn Fn() + 'a>;

/// The CPU seconds that each runner needs. They take turns, so that all meet the same machine,
/// and each is given its best turn, since noise only ever adds time.
pub fn race(runners: &[Runner<'_>]) -> Vec<f64> {
    let turn = |runner: &Runner<'_>, repeats: u32| {
        let start = ThreadTime::now();
        (0..repeats).for_each(|_| runner());
        start.elapsed().as_secs_f64() / f64::from(repeats)
    };
    let mut best: Vec<f64> = runners.iter().map(|runner| turn(runner, 2)).collect();
    for _ in 0..ROUNDS {
        for (runner, best) in runners.iter().zip(&mut best) {
            let repeats = (TURN.as_secs_f64() / *best).ceil() as u32;
            *best = best.min(turn(runner, repeats));
        }
    }
    best
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
