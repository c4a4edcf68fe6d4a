//! A protocol of ten steps and both its roles.

mod protocols {
    include!(concat!(env!("TEN"), "/mod.rs"));
}

use protocols::ten::{a, b};

pub async fn a(role: a::Endpoint, n: u64) -> mpst::runtime::Result<u64> {
    role.run(async |s| {
        let s = s.send_m0(n).await?;
        let (n, s) = s.recv_m1().await?;
        let s = s.send_m2(n).await?;
        let (n, s) = s.recv_m3().await?;
        let s = s.send_m4(n).await?;
        let (n, s) = s.recv_m5().await?;
        let s = s.send_m6(n).await?;
        let (n, s) = s.recv_m7().await?;
        let s = s.send_m8(n).await?;
        let (n, s) = s.recv_m9().await?;
        Ok((n, s))
    })
    .await
}

pub async fn b(role: b::Endpoint) -> mpst::runtime::Result<u64> {
    role.run(async |s| {
        let (n, s) = s.recv_m0().await?;
        let s = s.send_m1(n).await?;
        let (n, s) = s.recv_m2().await?;
        let s = s.send_m3(n).await?;
        let (n, s) = s.recv_m4().await?;
        let s = s.send_m5(n).await?;
        let (n, s) = s.recv_m6().await?;
        let s = s.send_m7(n).await?;
        let (n, s) = s.recv_m8().await?;
        let s = s.send_m9(n).await?;
        Ok((n, s))
    })
    .await
}
