//! Prometheus metrics. Events are counted here as they happen; states are read off the node's
//! status when it is scraped, in `api::metrics`.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    Gauge, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts,
    Registry,
};

const SECONDS: [f64; 14] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::new().expect("the names are valid and distinct"));

pub struct Metrics {
    pub registry: Registry,
    /// By method, route and status.
    pub requests: HistogramVec,
    /// gRPC calls, by type and error code.
    pub calls: HistogramVec,
    pub pushes: IntCounter,
    pub pushes_unconfirmed: IntCounter,
    pub pushes_dropped: IntCounter,
    pub connect_resets: IntCounter,
    pub password_checks: IntCounter,
    pub failed_logins: IntCounter,
    pub access_log_dropped: IntCounter,
    pub provider_failures: IntCounter,
    pub tls_reload_failing: IntGauge,
    pub log_sync: Histogram,
    pub notify_delay: Histogram,
    pub leader_changes: IntCounter,
    pub rebuilds: IntCounter,
    overload_refusals: IntCounterVec,
}

/// Only a node that writes backups has these, so that an alert can tell it from one that never does.
pub struct BackupMetrics {
    pub last_success: IntGauge,
    pub failures: IntCounter,
}

/// A bound that keeps overload from becoming unbounded memory.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Connections,
    Listeners,
    Bodies,
    Answers,
    Proposals,
    Logins,
    Backups,
    Queries,
    Watches,
}

impl Metrics {
    fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let seconds = |name, help| HistogramOpts::new(name, help).buckets(SECONDS.into());
        let histogram = |name, help| add(&registry, Histogram::with_opts(seconds(name, help))?);
        let counter = |name, help| add(&registry, IntCounter::new(name, help)?);

        let requests =
            seconds("http_server_requests_seconds", "Time to answer, as Nacos names it.");
        let calls = seconds("quorate_grpc_calls_seconds", "Time to answer a gRPC call.");
        let refusals = Opts::new("quorate_overload_refusals_total", "Refusals, by the limit met.");
        let metrics = Self {
            requests: add(&registry, HistogramVec::new(requests, &["method", "uri", "status"])?)?,
            calls: add(&registry, HistogramVec::new(calls, &["type", "code"])?)?,
            pushes: counter("quorate_grpc_pushes_total", "Pushes sent, repeats included.")?,
            pushes_unconfirmed: counter(
                "quorate_grpc_pushes_repeated_total",
                "Pushes that had no ack in time.",
            )?,
            pushes_dropped: counter(
                "quorate_grpc_pushes_dropped_total",
                "Pushes that never had an ack.",
            )?,
            connect_resets: counter("quorate_grpc_resets_total", "Clients asked to change nodes.")?,
            password_checks: counter(
                "quorate_password_checks_total",
                "Checks that needed a hash.",
            )?,
            failed_logins: counter("quorate_failed_logins_total", "Passwords wrong or throttled.")?,
            access_log_dropped: counter(
                "quorate_access_log_dropped_total",
                "Lines that the access log lacks.",
            )?,
            provider_failures: counter(
                "quorate_sso_failures_total",
                "Times that an identity provider could not be asked.",
            )?,
            tls_reload_failing: add(
                &registry,
                IntGauge::new("quorate_tls_reload_failing", "1 while the TLS files are unusable.")?,
            )?,
            log_sync: histogram("quorate_log_sync_seconds", "Time of one sync of the log.")?,
            notify_delay: histogram(
                "quorate_notify_delay_seconds",
                "From starting to apply a committed change to telling a listener of it.",
            )?,
            leader_changes: counter("quorate_leader_changes_total", "Elections that were seen.")?,
            rebuilds: counter("quorate_rebuilds_total", "Times that the state was rebuilt.")?,
            overload_refusals: add(&registry, IntCounterVec::new(refusals, &["limit"])?)?,
            registry,
        };
        // From zero, or Prometheus would not see the first refusal as an increase.
        for limit in [
            Limit::Connections,
            Limit::Listeners,
            Limit::Bodies,
            Limit::Answers,
            Limit::Proposals,
            Limit::Logins,
            Limit::Backups,
            Limit::Queries,
            Limit::Watches,
        ] {
            metrics.refusals(limit);
        }
        Ok(metrics)
    }

    /// Over HTTP and gRPC.
    pub fn requests_answered(&self) -> u64 {
        let families = [self.requests.collect(), self.calls.collect()].concat();
        let series = families.iter().flat_map(|family| family.get_metric());
        series.map(|it| it.get_histogram().get_sample_count()).sum()
    }

    pub fn refusals(&self, limit: Limit) -> IntCounter {
        self.overload_refusals.with_label_values(&[format!("{limit:?}").to_lowercase()])
    }
}

impl BackupMetrics {
    /// Once in a process.
    pub fn register(interval: Duration) -> prometheus::Result<Self> {
        let registry = &METRICS.registry;
        let period = Gauge::new("quorate_backup_interval_seconds", "How often a backup is due.")?;
        period.set(interval.as_secs_f64());
        add(registry, period)?;
        let last_success = IntGauge::new(
            "quorate_backup_last_success_timestamp_seconds",
            "When this node's newest scheduled backup was taken, or 0.",
        )?;
        let failures =
            IntCounter::new("quorate_backup_failures_total", "Scheduled backups that failed.")?;
        Ok(Self { last_success: add(registry, last_success)?, failures: add(registry, failures)? })
    }
}

pub fn add<C: Collector + Clone + 'static>(to: &Registry, collector: C) -> prometheus::Result<C> {
    to.register(Box::new(collector.clone()))?;
    Ok(collector)
}
