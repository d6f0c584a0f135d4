//! Printing from kernels: `print!`, `println!` and `dbg!`, with Rust's format syntax.
//!
//! Each call formats its text on the device heap. The text appears in one piece on the host's
//! stdout, at the latest at the next synchronisation. By default the driver buffers 1 MB of output,
//! and then drops the oldest.
//!
//! The emulator and the CPU device print through Rust's `stdout`, so do not hold its lock while you
//! wait for a kernel that prints.

/// Prints on the host's stdout.
#[cfg(target_os = "cuda")]
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => { $crate::__private::print(::core::format_args!($($arguments)*), false) };
}

/// Prints a line on the host's stdout.
#[cfg(target_os = "cuda")]
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($arguments:tt)*) => { $crate::__private::print(::core::format_args!($($arguments)*), true) };
}

/// Prints an expression and its value on the host's stdout, and returns the value.
#[cfg(target_os = "cuda")]
#[macro_export]
macro_rules! dbg {
    () => { $crate::println!("[{}]", ::core::panic::Location::caller()) };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                let (file, line, column) = (::core::file!(), ::core::line!(), ::core::column!());
                $crate::println!("[{file}:{line}:{column}] {} = {:#?}", ::core::stringify!($value), &value);
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+) };
}

#[cfg(target_os = "cuda")]
#[allow(missing_docs)]
pub(crate) mod device {
    use alloc::string::String;
    use core::ffi::{c_char, c_void};
    use core::fmt::{self, Write};

    unsafe extern "C" {
        fn vprintf(format: *const c_char, arguments: *const c_void) -> i32;
    }

    pub fn print(arguments: fmt::Arguments, newline: bool) {
        let mut text = CText(String::with_capacity(64));
        text.write_fmt(arguments).expect("a formatting trait implementation returned an error");
        text.0 += if newline { "\n\0" } else { "\0" };
        let start = text.0.as_ptr();
        // SAFETY: the format takes one NUL-terminated string, which the driver copies at once.
        unsafe { vprintf(c"%s".as_ptr(), (&raw const start).cast()) };
    }

    /// Text for a C string. A NUL would end it, so each is replaced by the symbol `␀`.
    struct CText(String);

    impl Write for CText {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend(
                text.chars().map(|character| if character == '\0' { '␀' } else { character }),
            );
            Ok(())
        }
    }
}
