mod activity;
mod logs;
