use std::net::SocketAddr;
use std::sync::Arc;

use a2a_protocol_server::dispatch::CombinedDispatcher;
use a2a_protocol_server::dispatch::grpc::{GrpcConfig, GrpcDispatcher};
use a2a_protocol_server::executor_helpers::EventEmitter;
use a2a_protocol_server::store::{PostgresTaskStore, SqliteTaskStore};
use a2a_protocol_server::{RequestHandlerBuilder, agent_executor, serve};
use a2a_protocol_types::{Part, TaskState};
use script::{CHUNK, LOOPBACK, Stream};
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};

struct Echo;

agent_executor!(Echo, |context, queue| async {
    let emit = EventEmitter::new(context, queue);
    let text = context.message.text().unwrap_or_default();
    match Stream::asked_by(text) {
        None => emit.artifact("echo", vec![Part::text(text)], None, Some(true)).await?,
        Some(stream) => {
            for number in 1..=stream.chunks {
                stream.pause().await;
                let (append, last) = (Some(number > 1), Some(number == stream.chunks));
                emit.artifact("echo", vec![Part::text(CHUNK)], append, last).await?;
            }
        }
    }
    emit.status(TaskState::Completed).await
});

fn main() -> script::Result<()> {
    script::serve(start)
}

async fn start(store: &str) -> script::Result<[SocketAddr; 2]> {
    let builder = RequestHandlerBuilder::new(Echo).without_agent_card();
    let builder = match store.split_once(':') {
        None => builder,
        Some(("sqlite", path)) => builder.with_task_store(sqlite(path).await?),
        Some(_) => builder.with_task_store(PostgresTaskStore::new(store).await?),
    };
    let handler = Arc::new(builder.build()?);
    Ok([
        serve::serve_with_addr(LOOPBACK, CombinedDispatcher::new(handler.clone())).await?,
        GrpcDispatcher::new(handler, GrpcConfig::default()).serve_with_addr(LOOPBACK).await?,
    ])
}

/// The pool that `SqliteTaskStore::new` makes, except that each commit is synced, as ours are.
async fn sqlite(path: &str) -> sqlx::Result<SqliteTaskStore> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .pragma("journal_mode", "WAL")
        .pragma("busy_timeout", "5000")
        .pragma("synchronous", "FULL")
        .pragma("foreign_keys", "ON")
        .pragma("secure_delete", "ON");
    let pool = SqlitePoolOptions::new().max_connections(8).connect_with(options).await?;
    SqliteTaskStore::from_pool(pool).await
}
