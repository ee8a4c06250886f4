/// A kernel's parameter, as the compiled code has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// In bytes, from the first parameter.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
    /// In bytes. Only PTX records it, so it is `None` for AMD's code and for prebuilt cubins.
    pub align: Option<usize>,
}

/// One of [`kernels`].
#[derive(Clone, Copy, Debug)]
pub struct KernelInfo {
    /// As [`image`] takes it.
    pub source: &'static str,
    /// What a driver finds it by.
    pub symbol: &'static str,
    /// As C++ names it, such as `scale<float, 4>`.
    pub name: &'static str,
    /// In order.
    pub params: &'static [Param],
    /// Constant evaluation can print a text, but not format one.
    misfit: &'static str,
}

/// A kernel whose parameters have the layout of the tuple `Args`. See [`kernel`].
pub struct Kernel<Args> {
    /// What a driver finds it by.
    pub symbol: &'static str,
    args: ::core::marker::PhantomData<fn(Args)>,
}

impl<Args: KernelArgs> Kernel<Args> {
    /// What `cuLaunchKernel` and `hipModuleLaunchKernel` take as `kernelParams`. They point into `args`.
    pub fn params(&self, args: &Args) -> Args::Pointers {
        args.pointers()
    }
}

/// A tuple of a kernel's arguments. `Copy` keeps out what owns memory, such as a `Vec` or a device buffer's handle.
pub trait KernelArgs: Copy {
    /// The size and alignment of each.
    const LAYOUTS: &'static [(usize, usize)];
    /// An array of a pointer for each.
    type Pointers;
    /// To the tuple's fields.
    fn pointers(&self) -> Self::Pointers;
}

macro_rules! offcc_tuples {
    (@one $name:ident) => { 1 };
    (@tuple $($name:ident)*) => {
        impl<$($name: Copy),*> KernelArgs for ($($name,)*) {
            const LAYOUTS: &'static [(usize, usize)] =
                &[$((::core::mem::size_of::<$name>(), ::core::mem::align_of::<$name>())),*];
            type Pointers = [*mut ::core::ffi::c_void; 0 $(+ offcc_tuples!(@one $name))*];
            fn pointers(&self) -> Self::Pointers {
                let ($($name,)*) = self;
                [$($name as *const $name as *mut ::core::ffi::c_void),*]
            }
        }
    };
    () => { offcc_tuples!(@tuple); };
    ($first:ident $($name:ident)*) => {
        offcc_tuples!(@tuple $first $($name)*);
        offcc_tuples!($($name)*);
    };
}
offcc_tuples!(@TYPES@);

/// Every kernel of every source. One whose parameters depend on the architecture comes once for each layout.
pub const fn kernels() -> &'static [KernelInfo] {
    &[
@KERNELS@    ]
}

/// The kernel of `source` that has this C++ name or symbol. Assign it to a constant: it is then a compile error if there
/// is none, or if its parameters differ from `Args` in number, size or alignment.
pub const fn kernel<Args: KernelArgs>(source: &str, name: &'static str) -> Kernel<Args> {
    const UNREAD: &[&str] = &@UNREAD@;

    const fn is(a: &str, b: &str) -> bool {
        let (a, b, mut at) = (a.as_bytes(), b.as_bytes(), a.len());
        while a.len() == b.len() && at > 0 && a[at - 1] == b[at - 1] {
            at -= 1;
        }
        a.len() == b.len() && at == 0
    }

    const fn fits(params: &[Param], layouts: &[(usize, usize)]) -> bool {
        let (mut at, mut end) = (0, 0);
        while at < params.len() && at < layouts.len() {
            let (param, (size, align)) = (params[at], layouts[at]);
            let offset = (end + align - 1) / align * align;
            if param.size != size || param.offset != offset || matches!(param.align, Some(own) if own != align) {
                return false;
            }
            end = offset + size;
            at += 1;
        }
        params.len() == layouts.len()
    }

    let (mut rest, mut found) = (kernels(), None);
    while let [each, others @ ..] = rest {
        rest = others;
        if (is(each.name, name) || is(each.symbol, name)) && is(each.source, source) {
            if matches!(found, Some(other) if !is(other, each.symbol)) {
                panic!("several kernels have this name; give the symbol of one, as `kernels()` lists it");
            }
            if !fits(each.params, Args::LAYOUTS) {
                panic!("{}", each.misfit);
            }
            found = Some(each.symbol);
        }
    }
    let mut unread = UNREAD;
    while let [each, others @ ..] = unread {
        unread = others;
        if is(each, source) {
            panic!("this source's code is compressed, so its kernels are not known; build it as PTX or as cubins");
        }
    }
    let symbol = match found {
        Some(symbol) => symbol,
        // Nothing was compiled, as for documentation.
        None if @IS_EMPTY@ => name,
        None => panic!("this source has no kernel of this name; `kernels()` in the generated file lists them"),
    };
    Kernel { symbol, args: ::core::marker::PhantomData }
}
