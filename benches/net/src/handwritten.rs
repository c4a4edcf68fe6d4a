//! The same roles as one would write them with care: buffers are reused, each line is parsed once,
//! and each message is one write. Nothing is checked against a protocol.

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::{Item, Load};

#[derive(Serialize, Deserialize)]
enum Message {
    Echo(Item),
    Echoed(Item),
    Keep(Item),
    Stop,
}

struct Lines {
    socket: BufReader<TcpStream>,
    incoming: String,
    outgoing: Vec<u8>,
}

impl Lines {
    fn new(socket: TcpStream) -> Self {
        socket.set_nodelay(true).unwrap();
        Self { socket: BufReader::new(socket), incoming: String::new(), outgoing: Vec::new() }
    }

    async fn send(&mut self, message: Message) {
        self.outgoing.clear();
        serde_json::to_writer(&mut self.outgoing, &message).unwrap();
        self.outgoing.push(b'\n');
        self.socket.write_all(&self.outgoing).await.unwrap();
    }

    async fn recv(&mut self) -> Message {
        self.incoming.clear();
        self.socket.read_line(&mut self.incoming).await.unwrap();
        serde_json::from_str(&self.incoming).unwrap()
    }
}

pub async fn client(socket: TcpStream, load: Load) {
    let mut lines = Lines::new(socket);
    for id in 0..load.items {
        if load.echo {
            lines.send(Message::Echo(load.item(id))).await;
            assert!(matches!(lines.recv().await, Message::Echoed(item) if item.id == id));
        } else {
            lines.send(Message::Keep(load.item(id))).await;
        }
    }
    lines.send(Message::Stop).await;
}

pub async fn server(socket: TcpStream) -> u64 {
    let (mut lines, mut count) = (Lines::new(socket), 0);
    loop {
        match lines.recv().await {
            Message::Echo(item) => lines.send(Message::Echoed(item)).await,
            Message::Keep(item) => assert_eq!(item.id, count),
            Message::Stop | Message::Echoed(_) => return count,
        }
        count += 1;
    }
}
