//! From nothing to a stack that is known to work.

mod alarms;
pub(crate) mod connect;
pub(crate) mod deploy;
pub(crate) mod doctor;
pub(crate) mod init;
pub(crate) mod push;
pub(crate) mod take_over;

const WATCHED: &str = "its payments are checked, and your shop is sent nothing. Once your old handler has stopped, run \
                       `paylatch take-over`";
