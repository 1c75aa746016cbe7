//! Stands between a client and the test's server, to count requests and to lose answers.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use crate::support::Site;

pub const CLOSE_SESSION: i32 = -11;
pub const GET_DATA: i32 = 4;
pub const GET_CHILDREN: i32 = 8;
const MULTI: i32 = 14;
pub const MULTI_READ: i32 = 22;

#[derive(Default)]
pub struct Traffic {
    /// Lets each new write reach the server, and then disconnects instead of forwarding the
    /// response.
    pub loses_first_answers: bool,
    pub answers_lost: usize,
    /// Closes this many connections before it serves one.
    pub turns_away_first: usize,
    pub turned_away: usize,
    pub requests: usize,
    pub most_in_flight: usize,
    pub opcodes: BTreeSet<i32>,
    is_down: bool,
    in_flight: HashSet<i32>,
    writes_seen: HashSet<Vec<u8>>,
    doomed: Option<i32>,
    connections: Vec<TcpStream>,
}

pub struct Proxy {
    pub address: String,
    traffic: Arc<Mutex<Traffic>>,
}

impl Proxy {
    pub fn new(site: &Site) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("{}{}", listener.local_addr().unwrap(), site.chroot);
        let traffic = Arc::new(Mutex::new(Traffic::default()));
        let (server, shared) = (site.server.address(), Arc::downgrade(&traffic));
        thread::spawn(move || {
            while let (Ok((client, _)), Some(traffic)) = (listener.accept(), shared.upgrade()) {
                let mut state = traffic.lock().unwrap();
                if state.is_down || state.turned_away < state.turns_away_first {
                    state.turned_away += 1;
                } else {
                    let server = TcpStream::connect(&server).unwrap();
                    state.connections.push(client.try_clone().unwrap());
                    relay(&client, &server, &traffic, Traffic::pass_request);
                    relay(&server, &client, &traffic, Traffic::pass_answer);
                }
            }
        });
        Self { address, traffic }
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }

    /// Closes all connections and rejects new ones, or resumes serving.
    pub fn set_down(&self, is_down: bool) {
        let mut traffic = self.traffic();
        traffic.is_down = is_down;
        for connection in traffic.connections.drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }
}

impl Traffic {
    fn pass_request(&mut self, request: &[u8]) -> bool {
        let (id, opcode) = (int_at(request, 0), int_at(request, 4));
        // Pings and the like have fixed, negative ids.
        if id >= 0 {
            self.requests += 1;
            self.opcodes.insert(opcode);
            self.in_flight.insert(id);
            self.most_in_flight = self.most_in_flight.max(self.in_flight.len());
        }
        if opcode == MULTI
            && self.loses_first_answers
            && self.writes_seen.insert(request[4..].into())
        {
            self.doomed = Some(id);
        }
        true
    }

    fn pass_answer(&mut self, answer: &[u8]) -> bool {
        let id = int_at(answer, 0);
        self.in_flight.remove(&id);
        let is_lost = self.doomed.take_if(|doomed| *doomed == id).is_some();
        self.answers_lost += usize::from(is_lost);
        !is_lost
    }
}

/// Copies frames until either side disconnects or `pass` rejects one. The first frame is the
/// handshake.
fn relay(
    from: &TcpStream,
    to: &TcpStream,
    traffic: &Arc<Mutex<Traffic>>,
    pass: fn(&mut Traffic, &[u8]) -> bool,
) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let traffic = Arc::clone(traffic);
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut is_handshake = true;
        while let Ok(frame) = read_frame(&mut from) {
            let passes = is_handshake || pass(&mut traffic.lock().unwrap(), &frame[4..]);
            if !passes || to.write_all(&frame).is_err() {
                break;
            }
            is_handshake = false;
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

fn read_frame(from: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    from.read_exact(&mut frame)?;
    frame.resize(4 + int_at(&frame, 0) as usize, 0);
    from.read_exact(&mut frame[4..]).map(|()| frame)
}

fn int_at(bytes: &[u8], position: usize) -> i32 {
    i32::from_be_bytes(bytes[position..position + 4].try_into().unwrap())
}
