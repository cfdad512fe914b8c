//! Finding the turns of dead replicas, and deleting what has had its time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::future::try_join_all;

use super::Sql;
use super::driver::Statement;
use super::plan::Clock;
use super::rows::REPLY;
use super::value::{Row, values};
use super::work::Work;
use super::writer::{Order, RENEWAL};
use crate::server::store::{FILE_GRACE, Orphan, Refusal, Turn};

/// How many tasks or files one transaction deletes, and how many orphans are reported at once.
const GROUP: usize = 256;

static ORPHANS: Statement = Statement {
    parameters: "replica int8, is_trusted int8, most int8",
    sql: "SELECT principal, id, turn, attempt FROM a2a_replicas r CROSS JOIN a2a_tasks t
          WHERE t.holder = r.number AND r.number <> :replica
            AND r.expires <= {now} * :is_trusted LIMIT :most",
};
/// A task was made before it finished, so the order of creation finds them with no other index.
static EXPIRED: Statement = Statement {
    parameters: "after int8, below int8, before int8, most int8",
    sql: "SELECT number, key, state, has_webhooks FROM a2a_tasks
          WHERE number > :after AND number < :below AND updated < :before ORDER BY number LIMIT :most",
};
static UNUSED_FILES: Statement = Statement {
    parameters: "age int8, most int8",
    sql: "DELETE FROM a2a_files WHERE key IN (
              SELECT key FROM a2a_files f WHERE since < {now} - :age
                 AND NOT EXISTS (SELECT 1 FROM a2a_tasks t WHERE t.context = f.context) LIMIT :most)
          RETURNING since",
};
/// Replica 0 stays. A replica that comes back after an hour makes its row again.
static DEAD_REPLICAS: Statement = Statement {
    parameters: "",
    sql: "DELETE FROM a2a_replicas AS r WHERE number <> 0 AND expires < {now} - 3600000
             AND NOT EXISTS (SELECT 1 FROM a2a_tasks WHERE holder = r.number)",
};

impl Sql {
    pub(super) async fn find_orphans(&self) -> Result<Vec<Orphan>, Refusal> {
        // When the database comes back, every lease has lapsed. The living get time to renew theirs,
        // and until then only a lease that was ended outright counts.
        let is_trusted = self.shared.troubled.lock().is_none_or(|at| at.elapsed() > RENEWAL * 2);
        let step = ORPHANS.with(values![self.shared.lives.replica, i64::from(is_trusted), GROUP]);
        let orphan = |mut row: Row| -> Result<_, Refusal> {
            let (owner, task) = (row.text()?.into(), row.text()?);
            Ok(Orphan {
                owner,
                task,
                turn: Turn { number: row.integer()?, attempt: row.integer()? },
            })
        };
        Ok(self.shared.query(step).await?.into_iter().flat_map(orphan).collect())
    }

    pub(super) async fn expire(&self, retention: Duration) -> Result<(), Refusal> {
        let cutoff = SystemTime::now().checked_sub(retention).unwrap_or(UNIX_EPOCH);
        let before = cutoff.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64;
        let mut after = 0_i64;
        loop {
            let step = EXPIRED.with(values![after, Clock::number_at(cutoff), before, GROUP]);
            let rows = self.shared.query(step).await?;
            let (is_last, mut deletions) = (rows.len() < GROUP, Vec::new());
            for mut row in rows {
                after = row.integer()?;
                let (key, state, shreds) = (row.digest()?, row.text()?, row.integer::<u8>()? != 0);
                if state == REPLY || a2a_forge::v1::TaskState::from_name(&state).is_terminal() {
                    deletions.push(self.write(Order { shreds, ..Order::new(Work::Expire(key)) }));
                }
            }
            try_join_all(deletions).await?;
            if is_last {
                break;
            }
        }
        let age = i64::try_from(retention.max(FILE_GRACE).as_millis()).unwrap_or(i64::MAX);
        while self.run(UNUSED_FILES.with(values![age, GROUP])).await?.len() == GROUP {}
        self.run(DEAD_REPLICAS.with([])).await.map(drop)
    }
}
