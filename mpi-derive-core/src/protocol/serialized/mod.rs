pub(crate) mod all_to_all;
pub(crate) mod merge;
pub(crate) mod message;
pub(crate) mod schedules;
pub(crate) mod send_queue;
pub(crate) mod stream;
