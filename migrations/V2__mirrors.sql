-- Format 2. It only adds, so the release that wrote format 1 goes on working during an upgrade.
update relay.format set version = 2;
