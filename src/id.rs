//! 32-bit indices, a distinct type for each kind of thing.

macro_rules! id {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(u32);

        impl $name {
            /// The id of the item at `index`.
            $vis const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The item's position in its table.
            $vis const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

pub(crate) use id;
