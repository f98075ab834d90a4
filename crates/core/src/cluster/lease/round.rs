//! What a round makes of the records that it has read.

use super::choose::{Search, Tenancies};
use super::{File, Grant, Lease, Leaving, Now, Phase, Role};
use crate::cluster::records::{self, Charter, Slot, Tenancy};
use crate::cluster::store::Snapshot;
use crate::cluster::trouble::Trouble;
use crate::id::NodeNumber;

impl Lease {
    pub(super) fn decide(&mut self, snapshot: Snapshot, listed: Option<u32>, now: Now) {
        let terms = self.demand.terms;
        let charter = records::charter(&snapshot, &terms.cluster.charter(), terms.layout);
        let tenancies: Tenancies = (snapshot.iter())
            .filter_map(|(key, entry)| {
                let number = terms.cluster.slot_at(key)?;
                match records::parse(key, entry) {
                    Ok(Slot::Blank) => None,
                    Ok(Slot::Granted(tenancy)) => Some((number, Ok(tenancy))),
                    Err(trouble) => Some((number, Err(trouble))),
                }
            })
            .collect();

        if let Err(trouble @ Trouble::ForeignLayout { .. }) = charter {
            if self.saved.grant.is_some() {
                self.drop_grant();
            }
            return self.fail(trouble, now);
        }
        if let Some(grant) = self.saved.grant
            && !self.still_holds(&grant, tenancies.get(&grant.number), now)
        {
            self.drop_grant();
            self.trouble = Some(Trouble::Lost(grant.number));
            return self.end_round(std::time::Duration::ZERO, now);
        }
        // A newer version may mean something else by the same slots.
        if let Err(trouble @ Trouble::BadRecord { .. }) = charter {
            return self.fail(trouble, now);
        }
        let kept = self.saved.grant.map(|grant| grant.number).filter(|_| !self.demand.is_stopping);
        self.strays = (tenancies.iter())
            .filter(|(number, it)| {
                Some(**number) != kept && it.as_ref().is_ok_and(|it| self.owns(it))
            })
            .map(|(number, _)| *number)
            .collect();

        let mut trouble = charter.err();
        if self.seeks_slot() && !self.demand.is_stopping {
            if listed != Some(terms.region) {
                return self.end_round(std::time::Duration::ZERO, now);
            }
            match charter.and_then(|charter| self.choose(&charter, &tenancies, now)) {
                Ok(_) if self.demand.role == Role::Standby => return self.succeed(now),
                Ok(grant) => return self.write_grant(grant, &snapshot, now),
                Err(cause) if kept.is_none() => return self.fail(cause, now),
                Err(cause) => trouble = Some(cause),
            }
        }
        if let Some(grant) = self.saved.grant.filter(|_| kept.is_some()) {
            let recorded = match tenancies.get(&grant.number) {
                Some(Err(cause)) => return self.fail(*cause, now),
                Some(Ok(tenancy)) => Some(tenancy.granted_until),
                None => None,
            };
            // A renewal never lowers the grant: permits up to it may be in use.
            let end = terms.grant_end(now.wall);
            let until = end.max(grant.until).max(recorded.unwrap_or(end));
            let has_just_renewed = std::mem::take(&mut self.has_just_renewed);
            let is_due = !has_just_renewed && end.since(grant.until) >= terms.renewal_interval();
            if recorded < Some(grant.until) || (is_due && terms.admit(&grant)) {
                return self.write_grant(Grant { until, ..grant }, &snapshot, now);
            }
        }
        if let Some((number, Ok(tenancy))) =
            self.strays.first().and_then(|number| tenancies.get_key_value(number))
            && self.demand.role != Role::Standby
        {
            return self.release(*number, tenancy.clone(), snapshot);
        }
        match (trouble, self.file) {
            (Some(trouble), _) => self.fail(trouble, now),
            (None, File::Failed { errno }) => self.fail(Trouble::NotSaved { errno }, now),
            (None, _) => self.succeed(now),
        }
    }

    fn owns(&self, tenancy: &Tenancy) -> bool {
        tenancy.owner.as_ref().is_some_and(|owner| owner.token == self.saved.token)
    }

    fn still_holds(
        &self,
        grant: &Grant,
        tenancy: Option<&Result<Tenancy, Trouble>>,
        now: Now,
    ) -> bool {
        match tenancy {
            Some(Ok(tenancy)) => self.owns(tenancy),
            // As in an outage: the grant stands, but is not renewed.
            Some(Err(_)) => true,
            // The store has lost its data. The slot may be written back only if no other server's
            // clock can have passed the grant, for that server's claim would be lost too.
            None => now.wall.plus(self.demand.terms.skew()) < grant.until,
        }
    }

    fn choose(&self, charter: &Charter, tenancies: &Tenancies, now: Now) -> Result<Grant, Trouble> {
        let terms = &self.demand.terms;
        // The token goes to the disk first, so that a claim whose reply is lost can be recognised.
        if let File::Failed { errno } = self.file {
            return Err(Trouble::NotSaved { errno });
        }
        let may_stand_in = self.is_just_promoted || self.saved.stands_in_for == terms.machine;
        let (saved, shunned) = (&self.saved, &self.shunned);
        Search { terms, saved, charter, tenancies, shunned, may_stand_in, now: now.wall }.choose()
    }

    /// A slot without a record first gets a blank one, and the next round decides again.
    fn write_grant(&mut self, grant: Grant, snapshot: &Snapshot, now: Now) {
        let key = self.demand.terms.cluster.slot(grant.number);
        let grant = Some(grant).filter(|_| snapshot.contains_key(key.as_str()));
        let slot = grant.map_or(Slot::Blank, |grant| {
            let owner = Some(self.saved.owner(now.wall));
            Slot::Granted(Tenancy { owner, granted_after: grant.after, granted_until: grant.until })
        });
        let write = records::replace(snapshot, key, &slot, &mut self.rng);
        self.phase = Phase::Writing(Some(write), grant);
    }

    fn release(&mut self, number: NodeNumber, tenancy: Tenancy, snapshot: Snapshot) {
        if self.saved.grant.is_some_and(|grant| grant.number == number) {
            self.drop_grant();
        }
        self.releases += 1;
        self.phase = Phase::Releasing(Leaving { number, serial: self.releases }, tenancy, snapshot);
    }
}
