//! A protocol of ten steps and both its roles.

use telltale::{tell, try_session};

tell! {
    protocol Ten =
      roles A, B
      A -> B : M0 of u64
      B -> A : M1 of u64
      A -> B : M2 of u64
      B -> A : M3 of u64
      A -> B : M4 of u64
      B -> A : M5 of u64
      A -> B : M6 of u64
      B -> A : M7 of u64
      A -> B : M8 of u64
      B -> A : M9 of u64
}

use Ten::sessions::*;

pub async fn a(role: &mut A, n: u64) -> Result<u64, Box<dyn std::error::Error>> {
    try_session(role, |s: ASession<'_, _>| async {
        let s = s.send(M0(n)).await?;
        let (M1(n), s) = s.receive().await?;
        let s = s.send(M2(n)).await?;
        let (M3(n), s) = s.receive().await?;
        let s = s.send(M4(n)).await?;
        let (M5(n), s) = s.receive().await?;
        let s = s.send(M6(n)).await?;
        let (M7(n), s) = s.receive().await?;
        let s = s.send(M8(n)).await?;
        let (M9(n), s) = s.receive().await?;
        Ok((n, s))
    })
    .await
}

pub async fn b(role: &mut B) -> Result<u64, Box<dyn std::error::Error>> {
    try_session(role, |s: BSession<'_, _>| async {
        let (M0(n), s) = s.receive().await?;
        let s = s.send(M1(n)).await?;
        let (M2(n), s) = s.receive().await?;
        let s = s.send(M3(n)).await?;
        let (M4(n), s) = s.receive().await?;
        let s = s.send(M5(n)).await?;
        let (M6(n), s) = s.receive().await?;
        let s = s.send(M7(n)).await?;
        let (M8(n), s) = s.receive().await?;
        let s = s.send(M9(n)).await?;
        Ok((n, s))
    })
    .await
}
