//! `#[independent]`, which marks an axis that holds separate samples.

use crate::emit::{Root, mistake};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Attribute, Error, Meta, Visibility};

const MARK: &str = "independent";

/// Removes the mark, and says whether it was there. One that is miswritten still counts, so that it gives one error.
pub fn take(attrs: &mut Vec<Attribute>, errors: &mut Vec<Error>) -> bool {
    let count = attrs.len();
    attrs.retain(|attr| {
        let Some(word) = attr.path().get_ident().filter(|word| resembles(&word.to_string())) else {
            return true;
        };
        let fix = "write `#[independent]`";
        if word != MARK {
            errors.push(mistake(
                "axis-declaration",
                word.span(),
                format!("an axis has no attribute `{word}`"),
                fix,
            ));
        } else if !matches!(attr.meta, Meta::Path(_)) {
            errors.push(mistake("axis-declaration", word.span(), "`independent` takes no arguments", fix));
        }
        false
    });
    attrs.len() < count
}

/// Whether a word starts or ends as the mark does, and is no longer than a slip would make it.
fn resembles(word: &str) -> bool {
    let word = word.to_lowercase();
    word.len() <= MARK.len() + 2
        && (word.starts_with("indep") || word.starts_with('i') && word.ends_with("dent"))
}

/// The marked value under the axis's own name, and the method by which `tensor!` reaches it from the type.
pub fn value(root: &Root, conditions: &[&Attribute], vis: &Visibility, name: &Ident) -> TokenStream {
    let doc =
        format!("The independent axis `{name}`, as an argument. Only `across({name})` mixes its samples.");
    quote! {
        #(#conditions)*
        #[doc = #doc]
        #[allow(dead_code, non_upper_case_globals)]
        #vis const #name: #root::Independent<#name> = #root::Independent::__NEW;

        #(#conditions)*
        impl #name {
            #[doc(hidden)]
            #[allow(dead_code)]
            #vis fn __shapewise_marked(self) -> #root::Independent<Self> {
                #name
            }
        }
    }
}
