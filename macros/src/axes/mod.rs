//! `axes!`. The compiler works the sizes out, since an operand may be declared elsewhere.

mod mark;
mod size;

use crate::depth;
use crate::editor::Host;
use crate::emit::{MAX_RANK, Root, mistake, report, spelling, support};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use size::{Operator, Size};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, Token, Visibility};

struct Declaration {
    attrs: Vec<Attribute>,
    vis: Visibility,
    name: Ident,
    size: Option<Size>,
    independent: bool,
}

pub fn expand(root: &Root, input: TokenStream) -> TokenStream {
    let (mut declarations, mut errors) = (Vec::new(), Vec::new());
    let read = |input: ParseStream| {
        while !input.is_empty() {
            if let Err(error) = read_declaration(input, &mut declarations, &mut errors) {
                errors.push(error);
                // The axes that follow are still declared, so that their uses raise no second error.
                while !input.is_empty()
                    && !input.peek(Token![,])
                    && !input.peek(Token![;])
                    && !starts_anew(input)
                {
                    input.parse::<TokenTree>()?;
                }
                if input.peek(Token![,]) || input.peek(Token![;]) {
                    input.parse::<TokenTree>()?;
                }
            }
        }
        Ok(())
    };
    let unread = depth::check(&input).and_then(|()| read.parse2(input)).err();
    let error = errors.into_iter().chain(unread).next().map(report);
    let items = declarations.iter().map(|declaration| declaration.expand(root));
    quote!(#error #(#items)*)
}

/// Whether a declaration seems to start here, after a forgotten comma.
fn starts_anew(input: ParseStream) -> bool {
    let ahead = input.fork();
    ahead.parse::<Ident>().is_ok() && (ahead.is_empty() || ahead.peek(Token![,]) || ahead.peek(Token![=]))
}

/// Adds the axis as soon as its name is read: after a bad size it stands as a run-time axis.
fn read_declaration(
    input: ParseStream,
    declared: &mut Vec<Declaration>,
    errors: &mut Vec<Error>,
) -> Result<()> {
    let (mut attrs, vis) = (input.call(Attribute::parse_outer)?, input.parse()?);
    if input.peek(Token![#]) {
        errors.push(mistake(
            "axis-declaration",
            input.span(),
            "an attribute comes before `pub`",
            "write `#[independent] pub B`",
        ));
        attrs.extend(input.call(Attribute::parse_outer)?);
    }
    let independent = mark::take(&mut attrs, errors);
    let start = input.span();
    let name: Ident = input.parse().map_err(|_| {
        Error::new(start, "expected an axis name, as in `B` or `H = 12`\nerror index: axis-declaration")
    })?;
    let conditional = attrs.iter().any(|attr| attr.path().is_ident("cfg"));
    if !conditional && declared.iter().any(|earlier| earlier.name == name) {
        return Err(mistake(
            "axis-declaration",
            start,
            format!("axis `{name}` is declared twice"),
            "remove one, or give it another name",
        ));
    }
    let at = declared.len();
    declared.push(Declaration { attrs, vis, name: name.clone(), size: None, independent });
    if input.peek(Token![:]) {
        let error = mistake(
            "axis-declaration",
            input.span(),
            "a size follows `=`",
            format!("write it as `{name} = 12`"),
        );
        input.parse::<Token![:]>()?;
        declared[at].size = input.parse().ok();
        return Err(error);
    }
    if input.parse::<Option<Token![=]>>()?.is_some() {
        let size: Size = input.parse()?;
        if size.mentions(&name) {
            return Err(Error::new(
                start,
                format!("the size of `{name}` depends on itself\nerror index: axis-declaration"),
            ));
        }
        if size.parts().is_some_and(|(_, parts)| parts.len() > MAX_RANK) {
            return Err(Error::new(
                start,
                format!("an axis has at most {MAX_RANK} parts\nerror index: axis-declaration"),
            ));
        }
        declared[at].size = Some(size);
    }
    if !input.is_empty() {
        input.parse::<Token![,]>().map_err(|error| {
            Error::new(error.span(), "expected `,` between axes\nerror index: axis-declaration")
        })?;
    }
    Ok(())
}

impl Size {
    fn mentions(&self, name: &Ident) -> bool {
        match self {
            Self::Axis(axis) => *name == spelling(axis),
            Self::Arithmetic(left, _, _, right) => left.mentions(name) || right.mentions(name),
            Self::Literal(_) | Self::Constant(_) => false,
        }
    }
}

impl Declaration {
    fn expand(&self, root: &Root) -> TokenStream {
        let Self { attrs, vis, name, size, independent } = self;
        let (rt, import, text) = (support(Span::call_site()), root.import(), name.unraw().to_string());
        let parts = match size.as_ref().and_then(Size::parts) {
            Some((Operator::Times, parts)) => quote!(#rt::ProductOf<(#(#parts,)*)>),
            Some((_, parts)) => quote!(#rt::SumOf<(#(#parts,)*)>),
            None => quote!(#rt::NoParts),
        };
        let factors = match size.as_ref().and_then(Size::parts) {
            Some((Operator::Times, parts)) => quote!(.product_of(&[#(<#parts as #rt::Dim>::INFO),*])),
            _ => quote!(),
        };
        // An axis built from others is fixed only if they all are.
        let has_len = size.is_some().then(|| match Host::current() {
            Host::Compiler => {
            quote!(impl<ShapewiseLen> #rt::HasLen for #name where Self: #rt::Dim<Size = #rt::Known<ShapewiseLen>> {})
}
 Host::Editor => quote!(impl #rt::HasLen for #name {}),
        });
        let mut constants = Vec::new();
        let size = size.as_ref().map_or(quote!(#rt::RunTime), |size| size.ty(&mut constants));
        // Only errors print it. An editor cannot work the constant out, and would give up on each rule that has it.
        let shown = match Host::current() {
            Host::Compiler => {
                quote!(<Self::Size as #rt::Size>::DeclaredSize<{ <<#name as #rt::Dim>::Size as #rt::Size>::OR_ZERO }>)
            }
            Host::Editor => quote!(()),
        };
        let conditions: Vec<_> = attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
        // rustc quotes the declaration in errors; unspanned, it would quote the whole `axes!` block.
        let declaration = if *independent {
            // Braces leave the name free for a value of another type.
            quote_spanned!(name.span()=> #vis struct #name {})
        } else {
            quote_spanned!(name.span()=> #vis struct #name;)
        };
        let marked = independent.then(|| mark::value(root, &conditions, vis, name));
        quote! {
            #(#attrs)*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            #declaration
            #marked

            #(#conditions)*
            const _: () = {
                #import
                #(#constants)*
                impl #rt::Dim for #name {
                    const INFO: #rt::AxisInfo = #rt::AxisInfo::declare::<Self::Size>(
                        #text,
                        ::core::concat!(::core::module_path!(), ":", ::core::line!(), ":", ::core::column!()),
                    )#factors;
                    type Size = #size;
                    type DeclaredSize = #shown;
                    type Parts = #parts;
                    type IsOne = #rt::No;
                }
                impl #root::Axis for #name {
                    const AXIS: Self = Self {};
                }
                #has_len
                #root::__axis_argument!([] #name => #name {});
            };
        }
    }
}
