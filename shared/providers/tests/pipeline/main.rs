//! The real receivers, consumer and sweeper with the real providers, on a table in memory and a virtual clock.
//!
//! `world` is the harness. Every other module is one subject.
#![cfg(test)]

mod accounts;
mod adyen;
mod announcing;
mod arrival;
mod asaas;
mod authentication;
mod bad_days;
mod binding;
mod books;
mod catching_up;
mod conformance;
mod connect;
mod crashes;
mod dead_ends;
mod defaults;
mod delivery;
mod described;
mod erasure;
mod examples;
mod fewest_events;
mod flows;
mod formats;
mod fulfilment;
mod guesses;
mod hold_ids;
mod indexes;
mod inyo;
mod late_orders;
mod limits;
mod lookups;
mod mercadopago;
mod money;
mod operations;
mod orders;
mod settings;
mod stripe;
mod sweeper;
mod takeover;
mod vocabulary;
mod waits;
mod watching;
mod world;
