//! Webhooks. The outbox of each is a range of its task's events, so nothing is copied for it.

use a2a_forge::openwop::server::PushConfig;
use a2a_forge::v1::TaskPushNotificationConfig;
use a2a_forge::{Id, Secret};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::Sql;
use super::driver::{Statement, Step};
use super::rows::{EVENTS, Entries, kind};
use super::value::{Row, values};
use super::work::Work;
use super::writer::Order;
use crate::server::store::outbox::MAX_WEBHOOKS;
use crate::server::store::{CLAIM, Digest, Key, Outbox, Parcel, Refusal, Stored, Verdict, Webhook};

static MARK: Statement = Statement {
    parameters: "task bytea",
    sql: "UPDATE a2a_tasks SET has_webhooks = 1 WHERE key = :task",
};
static ADD: Statement = Statement {
    parameters: "task bytea, webhook bytea, sent int8, body bytea, most int8",
    sql: "INSERT INTO a2a_webhooks AS w
          SELECT :webhook, number, COALESCE(:sent, version), version,
                 CASE WHEN :sent < version THEN {now} END, CAST(NULL AS BIGINT), 0, :body
          FROM a2a_tasks t WHERE t.key = :task
           AND (SELECT count(*) FROM a2a_webhooks o WHERE o.task = number AND o.key <> :webhook) < :most
          ON CONFLICT (key) DO UPDATE SET body = excluded.body, failures = 0,
             due = CASE WHEN w.ticket IS NULL AND w.due IS NOT NULL THEN {now} ELSE w.due END
          RETURNING task",
};
static OF_TASK: Statement = Statement {
    parameters: "task bytea",
    sql: "SELECT body FROM a2a_tasks t LEFT JOIN a2a_webhooks ON task = number WHERE t.key = :task",
};
static REMOVE: Statement =
    Statement { parameters: "webhook bytea", sql: "DELETE FROM a2a_webhooks WHERE key = :webhook" };
/// As a subquery, PostgreSQL may select again for each row, and so take more than the limit.
static TAKE: Statement = Statement {
    parameters: "ticket int8, claim int8, most int8",
    sql: "WITH oldest AS MATERIALIZED (
              SELECT key FROM a2a_webhooks WHERE due <= {now} ORDER BY due LIMIT :most {skip locked})
          UPDATE a2a_webhooks SET ticket = :ticket, due = {now} + :claim
          WHERE key IN (SELECT key FROM oldest)
          RETURNING task, sent + 1, failures, body",
};
/// With no `sent`, all has been.
static SETTLE: Statement = Statement {
    parameters: "webhook bytea, ticket int8, sent int8, failures int8, pause int8",
    sql: "UPDATE a2a_webhooks SET ticket = NULL, failures = :failures, sent = COALESCE(:sent, latest),
                 due = CASE WHEN :sent < latest THEN {now} + :pause END
          WHERE key = :webhook AND ticket = :ticket",
};

/// The `body` of a webhook's row.
#[derive(Serialize, Deserialize)]
struct Body {
    owner: String,
    config: TaskPushNotificationConfig,
    authorization: Option<String>,
    token: String,
    is_legacy: bool,
}

fn write(webhook: &Webhook) -> Result<Bytes, Refusal> {
    let body = Body {
        owner: webhook.owner.clone(),
        config: webhook.config.public().clone(),
        authorization: webhook.config.authorization().map(|secret| secret.expose().into()),
        token: webhook.token.expose().into(),
        is_legacy: webhook.is_legacy,
    };
    serde_json::to_vec(&body).map(Bytes::from).map_err(|_| Refusal::Damaged)
}

fn read(body: &[u8]) -> Result<Webhook, Refusal> {
    let Body { owner, config, authorization, token, is_legacy } =
        serde_json::from_slice(body).map_err(|_| Refusal::Damaged)?;
    let config = PushConfig::restore(config, authorization.map(Secret::from));
    Ok(Webhook { owner, config, token: token.into(), is_legacy })
}

fn digest(task: Key, id: &Id) -> Digest {
    Digest::of(&[task.owner, task.id, id])
}

fn on_task(task: Key, steps: Vec<Step>) -> Order {
    Order::new(Work::Run(Some(task.digest()), steps))
}

/// Adds a webhook for the events after `sent`, or else for those to come.
pub(super) fn add(webhook: &Webhook, sent: Option<i64>) -> Result<Step, Refusal> {
    let (task, body) = (webhook.key(), write(webhook)?);
    Ok(ADD.with(values![task.digest(), digest(task, webhook.id()), sent, body, MAX_WEBHOOKS]))
}

impl Outbox for Sql {
    fn add_webhook(&self, webhook: Webhook) -> Stored<'_, ()> {
        Box::pin(async move {
            let task = webhook.key();
            let steps = vec![MARK.with(values![task.digest()]), add(&webhook, None)?];
            if self.write(on_task(task, steps)).await?.rows.is_empty() {
                self.webhooks(task).await?;
                return Err(Refusal::Crowded);
            }
            Ok(())
        })
    }

    fn webhooks<'a>(&'a self, key: Key<'a>) -> Stored<'a, Vec<PushConfig>> {
        Box::pin(async move {
            let rows = self.shared.query(OF_TASK.with(values![key.digest()])).await?;
            if rows.is_empty() {
                return Err(Refusal::Missing);
            }
            let bodies = rows.into_iter().filter_map(|mut row| row.bytes().ok());
            bodies.map(|body| Ok(read(&body)?.config)).collect()
        })
    }

    fn remove_webhook<'a>(&'a self, key: Key<'a>, id: &'a Id) -> Stored<'a, ()> {
        Box::pin(async move {
            if self.webhooks(key).await?.iter().any(|config| config.public().id == *id) {
                let order = on_task(key, vec![REMOVE.with(values![digest(key, id)])]);
                self.write(Order { shreds: true, ..order }).await?;
            }
            Ok(())
        })
    }

    fn claim(&self, most: usize) -> Stored<'_, Vec<Parcel>> {
        Box::pin(async move {
            let ticket = fastrand::i64(..);
            let taken =
                self.run(TAKE.with(values![ticket, CLAIM.as_millis() as i64, most])).await?;
            let claim = |mut row: Row| -> Result<(i64, i64, u32, Webhook), Refusal> {
                Ok((row.integer()?, row.integer()?, row.integer()?, read(&row.bytes()?)?))
            };
            let claims = Vec::from_iter(taken.into_iter().flat_map(claim));
            let ranges =
                claims.iter().flat_map(|&(task, next, ..)| values![task, kind::CHUNK, next, next]);
            let entries =
                Entries::read(self.shared.query(EVENTS.with(Vec::from_iter(ranges))).await?)?;

            let (mut parcels, mut unshown) = (Vec::new(), Vec::new());
            for (task, sequence, failures, webhook) in claims {
                let Some(entry) = entries.of(task).find(|it| it.sequence == sequence) else {
                    continue;
                };
                let (event, is_chunk) = (entry.body.clone(), entry.kind == kind::CHUNK);
                let parcel = Parcel { webhook, event, is_chunk, sequence, failures, ticket };
                if entry.kind == kind::MESSAGE {
                    unshown.push(self.settle(parcel, Verdict::Done));
                } else {
                    parcels.push(parcel);
                }
            }
            futures_util::future::join_all(unshown).await;
            Ok(parcels)
        })
    }

    fn settle(&self, parcel: Parcel, verdict: Verdict) -> Stored<'_, ()> {
        let sent = match verdict {
            Verdict::Done => Some(parcel.sequence),
            Verdict::Retry(_) | Verdict::Postpone(_) => Some(parcel.sequence - 1),
            Verdict::GiveUp => None,
        };
        let (failures, pause) = verdict.after(parcel.failures);
        let (task, pause) = (parcel.webhook.key(), pause.as_millis() as i64);
        let values =
            values![digest(task, parcel.webhook.id()), parcel.ticket, sent, failures, pause];
        let order = on_task(task, vec![SETTLE.with(values)]);
        Box::pin(async move {
            self.write(order).await?;
            self.bell().notify_one();
            Ok(())
        })
    }

    fn bell(&self) -> &Notify {
        &self.shared.bell
    }
}
