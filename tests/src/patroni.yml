# What a member needs besides the manual's recipe. patroni.rs fills in the braces.
scope: test
name: {name}
etcd3:
  host: {etcd}
restapi:
  listen: {api}
  connect_address: {api}
watchdog:
  mode: "off"
bootstrap:
  dcs:
    # The shortest that Patroni allows.
    ttl: 20
    loop_wait: 1
    retry_timeout: 9
  initdb: [no-locale, no-sync, encoding: UTF8]
postgresql:
  listen: {server}
  connect_address: {server}
  bin_dir: {bindir}
  data_dir: {home}/data
  pgpass: {home}/pgpass
  use_unix_socket: true
  use_unix_socket_repl: true
  authentication:
    superuser:
      username: postgres
    replication:
      username: replicator
  pg_hba:
    - local all all trust
    - local replication all trust
    - host replication replicator 127.0.0.0/8 trust
  basebackup: [no-sync, checkpoint: fast]
  parameters:
    unix_socket_directories: {home}
    shared_buffers: 32MB
    fsync: "off"
