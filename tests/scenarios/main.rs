//! Scenarios on real servers, one subject to a file.

mod adopt;
mod bulk;
mod clients;
mod clock_steps;
mod crash;
mod dump;
mod horizon_file;
mod identity;
mod in_server;
mod install_script;
mod layouts;
mod library;
mod manual;
mod many_clients;
mod not_preloaded;
mod pooling;
mod promotion;
mod recovery;
mod rewind;
mod scramble;
mod sessions;
mod settings;
mod uuids;
