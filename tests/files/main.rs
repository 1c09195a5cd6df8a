//! Loading: formats, tables, modes, checks and the configuration.

mod config;
mod formats;
mod made;
mod misleading;
mod modes;
mod public;
mod shared;
mod sources;
mod tables;
mod times;
