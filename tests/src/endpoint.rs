//! Loopback addresses for servers that need TCP.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};

use crate::eventually;

/// An endpoint that stays free while its server is down: the address is one of millions, so no
/// other test picks it, and the port is below those that the kernel gives to outgoing connections.
pub fn free_endpoint() -> SocketAddrV4 {
    eventually("a free endpoint", || {
        let [x, y, z, high, low, ..] = RandomState::new().hash_one(0_u8).to_le_bytes();
        let address = Ipv4Addr::new(127, 1 + x % 254, y, 1 + z % 254);
        let endpoint =
            SocketAddrV4::new(address, 12_000 + u16::from_be_bytes([high, low]) % 20_000);
        // Something else may listen on that port of every address.
        TcpListener::bind(endpoint).is_ok().then_some(endpoint)
    })
}
