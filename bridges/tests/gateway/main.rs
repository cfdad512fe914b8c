//! The gateway between a real client and the test host.

#[allow(dead_code, reason = "the command's tests use the rest")]
#[path = "../../examples/openwop_host/host/mod.rs"]
mod host;

/// Runs each test against a host of each major.
macro_rules! in_both_majors {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn v1() {
                crate::rig::in_time(super::$test(1)).await;
            }

            #[tokio::test]
            async fn v2() {
                crate::rig::in_time(super::$test(2)).await;
            }
        }
    )*};
}

mod conformance;
mod identity;
mod invoke;
mod outages;
mod rig;
mod runs;
mod setup;
mod waits;
