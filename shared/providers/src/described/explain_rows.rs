//! What a description reads from rows: a payment's refunds and disputes, and a page of a list. A mistake in these
//! raises no error when it runs, since a row that is not recognised looks like no row.

use super::client::path;
use super::explain::{Explainer, Finding};
use super::format::{Condition, Field, Listing, Node, RowsAre, Scope, Variables};

/// More rows than this show nothing new.
const ROWS_SHOWN: usize = 3;

/// The part of `[refunds]` or `[disputes]` that says where their rows are, and what is read from each.
struct Table<'a> {
    name: &'static str,
    list: &'a Listing,
    only: &'a Condition,
    fields: [(&'static str, &'a Field); 3],
    status: &'a dyn Fn(Scope<'_>) -> String,
}

impl Explainer {
    /// `payment` is the reply to the payment's own lookup. `replies` are the calls that were made, by their paths.
    pub fn refunds_and_disputes(&self, payment: &[u8], replies: &[(&str, &[u8])]) -> Vec<Finding> {
        let description = self.description();
        let (Some(format), Ok(reply)) = (&description.payment, Node::from_json(payment)) else { return Vec::new() };
        let scope = Scope { reference_key: &self.reference_key, ..Scope::of(&reply) }.inside(format.root.as_ref());
        let variables = Variables::from([("id", format.id.text(scope).unwrap_or_default().to_owned())]);
        let payment = Scope { payment: scope.here, variables: &variables, ..scope };

        let mut findings = Vec::new();
        if let Some((it, list)) = description.disputes.as_ref().and_then(|it| Some((it, it.list.as_ref()?))) {
            let fields = [("id", &it.id), ("amount", &it.amount), ("made_at", &it.made_at)];
            let status = &|row: Scope<'_>| it.status.words(row);
            findings.extend(Table { name: "disputes", list, only: &it.only, fields, status }.explain(payment, replies));
        }
        if let Some((it, list)) = description.refunds.as_ref().and_then(|it| Some((it, it.list.as_ref()?))) {
            let fields = [("id", &it.id), ("amount", &it.amount), ("made_at", &it.made_at)];
            let status = &|row: Scope<'_>| it.status.words(row);
            findings.extend(Table { name: "refunds", list, only: &it.only, fields, status }.explain(payment, replies));
        }
        findings
    }

    /// What the list with this number, from 0, reads from one of its pages. `None`: there is no such list.
    pub fn list(&self, number: usize, page: &[u8]) -> Option<Vec<Finding>> {
        let description = self.description();
        let list = description.lists.get(number)?;
        let key = format!("lists[{number}]");
        let page = match Node::from_json(page) {
            Ok(page) => page,
            Err(flaw) => return Some(vec![Finding::new(key, "", Some(flaw.text()))]),
        };
        let page = Scope { reference_key: &self.reference_key, ..Scope::of(&page) };
        let rows = list.rows.rows(page);
        let mut findings =
            vec![Finding::new(format!("{key}.rows"), &list.rows, rows.as_ref().map(|it| count(it.len())))];
        let rows = rows.unwrap_or_default();
        let own_id = description.payment.as_ref().filter(|_| list.of == RowsAre::Payments).map(|payment| &payment.id);
        let id = own_id.map_or(&list.payment_id, |own_id| list.payment_id.or(own_id));
        for (row, place) in rows.iter().take(ROWS_SHOWN).zip(1..) {
            findings.extend(Finding::of(format!("row {place}: payment_id"), id, page.at(row)));
            findings.extend(Finding::of(format!("row {place}: time"), &list.time, page.at(row)));
        }
        let next =
            list.paging.place_after("", page, &rows, None).unwrap_or_else(|| "none: this page is the last".to_owned());
        findings.push(Finding::new(format!("{key}.paging"), "the next page", Some(next)));
        Some(findings)
    }
}

impl Table<'_> {
    fn explain(&self, payment: Scope<'_>, replies: &[(&str, &[u8])]) -> Vec<Finding> {
        let said = |text: String| vec![Finding::new(format!("{}.list", self.name), "", Some(text))];
        if !self.list.when.allows(payment) {
            return said("not read, since its `when` does not hold".to_owned());
        }
        let Some(template) = &self.list.path else { return self.rows(&self.list.rows.items(payment), payment) };
        let Some(path) = path(template, payment) else {
            let pointers: Vec<_> = template.pointers().map(ToString::to_string).collect();
            return said(format!("not called, since the payment has no value at {}", pointers.join(" or ")));
        };
        let reply = replies.iter().find(|(called, _)| called.contains(&path));
        let Some(Ok(reply)) = reply.map(|(_, body)| Node::from_json(body)) else { return Vec::new() };
        let reply = Scope { reply: &reply, ..payment.at(&reply) };
        match self.list.rows.rows(reply) {
            Some(rows) => self.rows(&rows, reply),
            None => said(format!("its reply has no list at {}", self.list.rows)),
        }
    }

    fn rows(&self, rows: &[&Node], around: Scope<'_>) -> Vec<Finding> {
        let name = self.name;
        let kept: Vec<_> = rows.iter().map(|row| around.at(row)).filter(|row| self.only.allows(*row)).collect();
        let dropped = rows.len() - kept.len();
        let mut text = count(rows.len());
        if dropped > 0 {
            text += &format!(", of which {name}.only leaves out {dropped}");
        }
        let mut findings = vec![Finding::new(format!("{name}.list.rows"), &self.list.rows, Some(text))];
        for (row, place) in kept.into_iter().take(ROWS_SHOWN).zip(1..) {
            findings.push(Finding::new(format!("row {place}: {name}.status"), "", Some((self.status)(row))));
            let read = |(key, field): &(&str, &Field)| Finding::of(format!("row {place}: {name}.{key}"), field, row);
            findings.extend(self.fields.iter().filter_map(read));
        }
        findings
    }
}

fn count(rows: usize) -> String {
    format!("{rows} {}", if rows == 1 { "row" } else { "rows" })
}
